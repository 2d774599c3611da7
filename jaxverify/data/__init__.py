"""Typed records, and the readers that check and load them."""
