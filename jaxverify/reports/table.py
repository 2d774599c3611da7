"""Results for a spreadsheet: a row per piece of evidence, and one for a claim that has none."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

from jaxverify.data.records import LABELS
from jaxverify.reports.wording import printable
from jaxverify.results import Evidence, Result

_COLUMNS = (
    *("id", "claim", "verdict", "abstracts_read", "doc_id", "title", "link", "label"),
    *(f"p_{label.lower()}" for label in LABELS),
    *("sentences", "year", "publication_types", "retracted"),
)
# Spreadsheets also take the full-width forms.
_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def csv_report(results: Iterable[Result]) -> Iterator[str]:
    yield ",".join(_COLUMNS) + "\r\n"
    for result in results:
        claim = (result.id, result.claim, result.verdict, result.abstracts_read)
        evidence = (*result.evidence, *result.retracted_evidence)
        rows = [(*claim, *_evidence_cells(each)) for each in evidence]
        yield csv_rows(rows or [(*claim, *[""] * (len(_COLUMNS) - len(claim)))])


def _evidence_cells(evidence: Evidence) -> Sequence[object]:
    in_order = sorted(evidence.sentences, key=lambda each: each.index)
    document = evidence.document
    return (
        *(evidence.doc_id, evidence.title, document.link or "", evidence.label),
        *(round(evidence.probabilities[label], 4) for label in LABELS),
        " | ".join(each.text.strip() for each in in_order),
        *(document.year or "", "; ".join(document.publication_types)),
        "RETRACTED, not counted" * document.retracted,
    )


def csv_rows(rows: Iterable[Sequence[object]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_inert, row) for row in rows)
    return buffer.getvalue()


def _inert(cell: object) -> object:
    """An apostrophe makes a spreadsheet show a formula as text."""
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text
