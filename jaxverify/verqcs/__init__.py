"""VerQCS: verifies a claim against evidence through the causal structure of both."""
