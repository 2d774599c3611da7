"""Finds the causal structure of raw text, with a joint entity and relation model."""
