"""A structure's trees, as lists of its entities."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxverify.data.structures import Entity, Relation, Structure
from jaxverify.layers.trees import decompose


class Tree(NamedTuple):
    head: int | None
    """The association that it grows from. None for a tree that is its side's whole graph."""
    entities: Sequence[int]
    relations: Sequence[Relation]
    nested: Sequence[int]
    """The entities that stand for trees of their own."""
    is_root: bool
    depth: int
    """1 if nothing is nested in it."""


def with_an_entity(structure: Structure) -> Structure:
    """A text in which nothing was found is one factor."""
    if structure.entities:
        return structure
    text = structure.text
    return Structure(text, (Entity(len(text) - len(text.lstrip()), len(text.rstrip()), "factor"),))


def find_trees(structure: Structure, decomposition: bool = True) -> list[Tree]:
    """Without decomposition, or without any association, the whole graph is the one tree."""
    is_association = np.array([each.type == "association" for each in structure.entities])
    count = len(is_association)
    if not (decomposition and is_association.any()):
        return [Tree(None, range(count), structure.relations, (), True, 1)]

    related = np.zeros((count, count), bool)
    for each in structure.relations:
        related[each.head, each.tail] = True
    members, nested, roots = map(np.asarray, decompose(is_association, related))
    depths, deeper = np.zeros(count, int), is_association
    while deeper.any():
        depths, deeper = depths + deeper, nested @ deeper
    return [
        Tree(
            head,
            np.flatnonzero(members[head]).tolist(),
            [
                each
                for each in structure.relations
                if members[head, each.head]
                and members[head, each.tail]
                and not nested[head, each.head]
            ],
            np.flatnonzero(nested[head]).tolist(),
            bool(roots[head]),
            int(depths[head]),
        )
        for head in np.flatnonzero(is_association).tolist()
    ]
