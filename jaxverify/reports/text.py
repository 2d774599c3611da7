"""Results for a terminal."""

import textwrap
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from jaxverify.explanations import Explanation
from jaxverify.reports.trees import branches
from jaxverify.reports.wording import details, percent, printable, summary, title
from jaxverify.results import CLOSEST, Abstract, Result

_COLOURS = {"SUPPORT": "1;32", "CONTRADICT": "1;31", "MIXED": "1;33", "NOT_ENOUGH_INFO": "1"}


_Lines = Iterator[tuple[str, str]]
"""Each line's lead, which is ours, and its text."""


class Style(NamedTuple):
    colour: bool = False
    width: int | None = None
    """Without it, lines are not wrapped, so that a file can be searched."""


def text_report(results: Iterable[Result], style: Style = Style()) -> Iterator[str]:
    return _blocks(map(_lines, results), style)


def explanations_text(explanations: Iterable[Explanation], style: Style = Style()) -> Iterator[str]:
    return _blocks(map(_explanation_lines, explanations), style)


def _blocks(blocks: Iterable[_Lines], style: Style) -> Iterator[str]:
    for position, lines in enumerate(blocks):
        yield "\n" * (position > 0) + "".join(_wrap(*line, style) + "\n" for line in lines)


def _explanation_lines(explanation: Explanation) -> _Lines:
    yield "Claim:    ", printable(explanation.claim)
    yield "Evidence: ", printable(explanation.evidence)
    yield f"Label:    {printable(explanation.label)} ", percent(explanation.probability)
    yield from _tree_lines(explanation, "  ")


def _tree_lines(explanation: Explanation, indent: str) -> _Lines:
    sides = {"Sub-claim": explanation.claim_trees, "Sub-evidence": explanation.evidence_trees}
    for name, trees in sides.items():
        for number, tree in enumerate(trees, start=1):
            yield "", ""
            yield indent, f"{name} {number}, weight {tree.weight:.2f}"
            yield from ((f"{indent}  {lead}", text) for lead, text in branches(tree))


def _lines(result: Result) -> _Lines:
    yield "Claim:   ", printable(result.claim)
    yield f"Verdict: {result.verdict}  ", summary(result)
    counted = sorted(result.evidence, key=lambda each: each.label != "SUPPORT")
    for evidence in (*counted, *result.retracted_evidence):
        yield "", ""
        yield f"  {evidence.label} {percent(evidence.probability)}  ", _heading(evidence)
        for sentence in sorted(evidence.sentences, key=lambda each: each.index):
            yield "    > ", printable(sentence.text)
        if why := evidence.explanation:
            yield "", ""
            yield f"    VerQCS, on these sentences: {why.label} ", percent(why.probability)
            yield from _tree_lines(why, "    ")
    if not result.evidence and result.closest:
        yield "", ""
        yield "  ", "Closest abstracts:"
        for abstract in result.closest[:CLOSEST]:
            yield "    - ", _heading(abstract)


def _heading(abstract: Abstract) -> str:
    parts = (
        "RETRACTED, not counted:" * abstract.document.retracted,
        title(abstract),
        f"({about})" if (about := details(abstract)) else "",
        f"[{printable(abstract.doc_id)}]",
        abstract.document.link,
    )
    return " ".join(filter(None, parts))


def _wrap(lead: str, text: str, style: Style) -> str:
    if style.width:
        room = max(style.width - len(lead), 20)
        lines = textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False)
        stems = "".join("│" if each in "│├" else " " for each in lead)
        text = f"\n{stems}".join(lines)
    if style.colour:
        for label, code in _COLOURS.items():
            lead = lead.replace(label, f"\x1b[{code}m{label}\x1b[0m")
    return lead + text
