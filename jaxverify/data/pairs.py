"""Claims with one piece of evidence each, as in HealthVer and SciNLI."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jaxverify.data.records import RecordId
from jaxverify.data.rows import Columns, read_rows, simplified
from jaxverify.errors import UserError

_COLUMNS: Columns = {
    "claim": ("claim", "claims", "claim text", "hypothesis", "sentence2"),
    "evidence": ("evidence", "evidence text", "premise", "sentence1"),
    "id": ("id",),
}
_SYNONYMS = {
    "SUPPORT": ("supports", "supported", "entailment"),
    "CONTRADICT": ("contradicts", "contradiction", "refutes", "refuted"),
    "NOT_ENOUGH_INFO": ("neutral", "nei"),
}


@dataclass(frozen=True)
class Pair:
    claim: str
    evidence: str
    id: RecordId | None = None
    """By default, the pair's place among those explained together, counted from 1."""
    label: str | None = None
    origin: str | None = field(default=None, compare=False, repr=False)
    """Where the pair was read from, for error messages."""


def read_pairs(path: Path, labels: Sequence[str] = ()) -> list[Pair]:
    """Reads a table or JSON Lines. The `label` column is read only if there are `labels`."""
    columns = {**_COLUMNS, "label": ("label",)} if labels else _COLUMNS
    spellings = {
        simplified(name): label for label in labels for name in (label, *_SYNONYMS.get(label, ()))
    }
    pairs = []
    for row in read_rows(path, columns, required=[each for each in columns if each != "id"]):
        label = spellings.get(simplified(row.text("label")))
        if labels and not label:
            raise UserError(
                f"{row.origin}: unknown label {row.text('label')!r}; "
                f"expected one of: {', '.join(labels)}"
            )
        pairs.append(Pair(row.text("claim"), row.text("evidence"), row.id("id"), label, row.origin))
    if not pairs:
        raise UserError(f"{path} holds no pairs")
    return pairs
