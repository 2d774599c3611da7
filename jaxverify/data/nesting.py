"""Rewrites overlapping entities as nested trees (VerQCS, Figure 3)."""

import re
from collections.abc import Sequence

from jaxverify.data.structures import Entity, Link, Structure

# What is left of "Patients with greater volume" once "greater" is cut out should be "Patients".
_GLUE = r"(?:a|an|the|and|or|of|in|to|for|with|is|are|was|were|be|been|has|have|had)"
_CONTENT = re.compile(rf"(?is)(?:\s|,|\b{_GLUE}\b(?!-))*(.*?)(?:\s|,|(?<!-)\b{_GLUE}\b)*")


def without_overlaps(structure: Structure) -> Structure:
    """Cuts each entity that overlaps a shorter one into the pieces that are left around it.

    If the shorter one is an association, it takes the longer one's place, with the pieces as its
    arguments. If it has no relation, it is dropped instead.
    """
    for outer in sorted(structure.entities, key=_size):
        inner = [e for e in structure.entities if e.overlaps(outer) and _size(e) < _size(outer)]
        if inner:
            structure = _cut(structure, outer, inner)
    return structure


def _size(entity: Entity) -> tuple[int, Entity]:
    return entity.end - entity.start, entity


def _cut(structure: Structure, outer: Entity, inner: Sequence[Entity]) -> Structure:
    links = structure.links
    related = {entity for link in links for entity in link[:2]}
    kept = [each for each in inner if each in related or each.type == "association"]
    others = [e for e in structure.entities if e != outer and (e in kept or e not in inner)]
    if not kept:
        return Structure.of(structure.text, [*others, outer], links)

    pieces = _pieces(structure.text, outer, kept)
    nested = next((each for each in kept if each.type == "association"), None)
    rewritten: list[Link] = []
    for head, tail, kind in links:
        # An association whose argument surrounds it keeps the pieces in that role.
        stand_ins = [nested] if nested and nested != head else pieces
        heads, tails = (stand_ins if each == outer else [each] for each in (head, tail))
        rewritten += [(a, b, kind) for a in heads for b in tails]
    if nested and not any(link[:2] == (nested, outer) for link in links):
        rewritten += [(nested, each, "arg0" if each < nested else "arg1") for each in pieces]
    return Structure.of(structure.text, [*others, *pieces], rewritten)


def _pieces(text: str, outer: Entity, inner: Sequence[Entity]) -> list[Entity]:
    starts = [outer.start, *(each.end for each in inner)]
    ends = [*(each.start for each in inner), outer.end]
    matches = (_CONTENT.fullmatch(text, a, b) for a, b in zip(starts, ends, strict=True) if a < b)
    return [Entity(*match.span(1), outer.type) for match in matches if match and match[1]]
