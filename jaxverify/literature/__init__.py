"""Reads literature as databases and reference managers export it."""
