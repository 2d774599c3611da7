"""PrunE: claim verification with pruned evidence graphs (Fang, Fu and Torvik)."""
