"""Finds the abstracts worth reading for a claim."""
