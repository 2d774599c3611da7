"""Lays a root tree out one entity to a row, for the terminal and for a drawing."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jaxverify.data.structures import RELATION_TYPES
from jaxverify.explanations import RootTree
from jaxverify.reports.wording import printable

# In pixels, for a 13-pixel monospace font.
_CHARACTER, LINE, _PADDING, _GAP, _INDENT, _STEM = 7.9, 17, 7, 8, 96, 14
_LINE_CHARACTERS = 28


class Row(NamedTuple):
    text: str
    type: str
    role: str
    """Its relations to its parent."""
    parent: int | None
    """That row's place."""
    last: tuple[bool, ...]
    """For each step down from the top, whether it was to a last child."""


def outline(tree: RootTree) -> list[Row]:
    """An association that is nested twice shows its arguments once."""
    structure, rows, seen = tree.structure, list[Row](), set[int]()
    children: dict[int, dict[int, list[str]]] = {}
    for each in sorted(structure.relations, key=lambda r: (RELATION_TYPES.index(r.type), r.tail)):
        children.setdefault(each.head, {}).setdefault(each.tail, []).append(each.type)
    tails = {each.tail for each in structure.relations}
    for top in sorted(range(len(structure.entities)), key=lambda e: (e != tree.root, e in tails)):
        pending: list[tuple[int, str, int | None, tuple[bool, ...]]] = []
        if top not in seen:
            pending.append((top, "", None, ()))
        while pending:
            index, role, parent, last = pending.pop()
            entity = structure.entities[index]
            below = [] if index in seen else list(children.get(index, {}).items())
            seen.add(index)
            pending += [
                (child, "+".join(roles), len(rows), (*last, place == 0))
                for place, (child, roles) in enumerate(reversed(below))
            ]
            rows.append(Row(printable(structure.words(entity)), entity.type, role, parent, last))
    return rows


def branches(tree: RootTree) -> Iterator[tuple[str, str]]:
    """Each row's lines and role, and its text."""
    for row in outline(tree):
        stems = "".join("   " if last else "│  " for last in row.last[:-1])
        branch = f"{'└' if row.last[-1] else '├'}─ {row.role}: " if row.last else ""
        yield stems + branch, row.text


class Box(NamedTuple):
    row: Row
    lines: Sequence[str]
    x: float
    y: float
    width: float
    height: float
    stem: tuple[float, float] | None
    """Where its arrow leaves its parent."""


def boxes(tree: RootTree) -> list[Box]:
    placed: list[Box] = []
    y = 1.0
    for row in outline(tree):
        lines = textwrap.wrap(row.text, _LINE_CHARACTERS) or [""]
        width = round(max(map(len, lines)) * _CHARACTER) + 2 * _PADDING
        height = len(lines) * LINE + _PADDING
        parent = None if row.parent is None else placed[row.parent]
        stem = (parent.x + _STEM, parent.y + parent.height) if parent else None
        placed.append(Box(row, lines, 1 + _INDENT * len(row.last), y, width, height, stem))
        y += height + _GAP
    return placed
