"""Scientific claim verification in JAX."""

import importlib
from typing import TYPE_CHECKING

from jaxverify.data.pairs import Pair
from jaxverify.data.queries import Query
from jaxverify.data.records import Document
from jaxverify.errors import UserError
from jaxverify.explanations import Explanation
from jaxverify.results import Evidence, Result

if TYPE_CHECKING:
    from jaxverify.explainer import Explainer
    from jaxverify.verifier import Verifier

__version__ = "0.5.0"
__all__ = [
    "Document",
    "Evidence",
    "Explainer",
    "Explanation",
    "Pair",
    "Query",
    "Result",
    "UserError",
    "Verifier",
]


def __getattr__(name: str) -> type:
    """Imports JAX only for those who ask for a class that needs it."""
    if name not in ("Explainer", "Verifier"):
        raise AttributeError(f"module 'jaxverify' has no attribute {name!r}")
    return getattr(importlib.import_module(f"jaxverify.{name.lower()}"), name)
