"""Scientific claim verification in JAX."""

from jaxverify.data.pairs import Pair
from jaxverify.data.queries import Query
from jaxverify.data.records import Document
from jaxverify.errors import UserError
from jaxverify.explanations import Explanation
from jaxverify.results import Evidence, Result
lazy from jaxverify.explainer import Explainer
lazy from jaxverify.verifier import Verifier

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
