"""Scientific claim verification in JAX."""

__version__ = "0.1.0"
