"""Scores, as the official evaluators compute them."""
