"""Results for a terminal."""

import textwrap
from collections.abc import Iterable, Iterator

from jaxverify.reports.wording import percent, printable, summary, title
from jaxverify.results import CLOSEST, Abstract, Result

_COLOURS = {"SUPPORT": "1;32", "CONTRADICT": "1;31", "MIXED": "1;33", "NOT_ENOUGH_INFO": "1"}


def text_report(
    results: Iterable[Result], *, colour: bool = False, width: int | None = None
) -> Iterator[str]:
    """Without a `width`, lines are not wrapped, so that a file can be searched."""
    for position, result in enumerate(results):
        lines = [_wrap(*line, width=width, colour=colour) for line in _lines(result)]
        yield "\n" * (position > 0) + "\n".join(lines) + "\n"


def _lines(result: Result) -> Iterator[tuple[str, str]]:
    """Each line's lead, which is ours, and its text."""
    yield "Claim:   ", printable(result.claim)
    yield f"Verdict: {result.verdict}  ", summary(result)
    for evidence in sorted(result.evidence, key=lambda each: each.label != "SUPPORT"):
        yield "", ""
        yield f"  {evidence.label} {percent(evidence.probability)}  ", _heading(evidence)
        for sentence in sorted(evidence.sentences, key=lambda each: each.index):
            yield "    > ", printable(sentence.text)
    if not result.evidence and result.closest:
        yield "", ""
        yield "  ", "Closest abstracts:"
        for abstract in result.closest[:CLOSEST]:
            yield "    - ", _heading(abstract)


def _heading(abstract: Abstract) -> str:
    return (
        f"{title(abstract)} [{printable(abstract.doc_id)}] {abstract.document.link or ''}".strip()
    )


def _wrap(lead: str, text: str, *, width: int | None, colour: bool) -> str:
    if width:
        room = max(width - len(lead), 20)
        lines = textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False)
        text = ("\n" + " " * len(lead)).join(lines)
    if colour:
        for label, code in _COLOURS.items():
            lead = lead.replace(label, f"\x1b[{code}m{label}\x1b[0m")
    return lead + text
