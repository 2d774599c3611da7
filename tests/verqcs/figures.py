"""The structures of the paper's figures, as its text describes them."""

from jaxverify.data.structures import Entity, Relation, Structure

TYPES = {"f": "factor", "a": "association", "m": "modifier"}


def structure(text, entities, relations=""):
    """Entities are `type:words`, in reading order. Relations are `head-type-tail`."""
    found, end = [], 0
    for kind, words in (each.split(":") for each in entities.split("|")):
        start = text.index(words, end)
        found.append(Entity(start, end := start + len(words), TYPES[kind]))
    parts = (each.split("-") for each in relations.split())
    return Structure(text, tuple(found), tuple(Relation(int(a), int(b), k) for a, k, b in parts))


FIGURE_2 = structure(
    "Cats can pass the virus to other cats, they discovered no proof that the animals can pass "
    "COVID-19 to humans",
    "f:Cats|m:can|a:pass|f:the virus|f:other cats|m:no proof|f:the animals|m:can|a:pass|"
    "f:COVID-19|f:humans",
    "2-arg0-0 2-modifying-1 2-arg1-3 2-arg1-4 "
    "8-modifying-5 8-arg0-6 8-modifying-7 8-arg1-9 8-arg1-10",
)
_STATINS = (
    "Patients with greater baseline LAP volume are more likely to benefit from statin therapy"
)
FIGURE_3B = structure(
    _STATINS,
    "f:Patients|a:greater|f:baseline LAP volume|m:more likely|a:benefit from|f:statin therapy",
    "1-arg0-0 1-arg1-2 4-arg1-1 4-modifying-3 4-arg0-5",
)
