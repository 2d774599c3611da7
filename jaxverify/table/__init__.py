"""Compares a model's variants over several seeds: python -m jaxverify.table --help"""
