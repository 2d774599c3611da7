"""Scientific claim verification in JAX."""

from typing import TYPE_CHECKING

from jaxverify.data.queries import Query
from jaxverify.data.records import Document
from jaxverify.errors import UserError
from jaxverify.results import Evidence, Result

if TYPE_CHECKING:
    from jaxverify.verifier import Verifier

__version__ = "0.2.0"
__all__ = ["Document", "Evidence", "Query", "Result", "UserError", "Verifier"]


def __getattr__(name: str) -> "type[Verifier]":
    """Imports JAX only for those who ask for `Verifier`."""
    if name != "Verifier":
        raise AttributeError(f"module 'jaxverify' has no attribute {name!r}")
    from jaxverify.verifier import Verifier

    return Verifier
