"""From the model's outputs to the weighted trees that explain them."""

from collections.abc import Iterator

import numpy as np

from jaxverify.data.structures import Structure
from jaxverify.explanations import RootTree
from jaxverify.verqcs.inputs import PairOutputs
from jaxverify.verqcs.reading import Reading, Side
from jaxverify.verqcs.trees import Tree

RootTrees = tuple[RootTree, ...]


def root_trees(reading: Reading, outputs: PairOutputs) -> tuple[RootTrees, RootTrees]:
    """The claim's and the evidence's, in reading order. A text-only model has none."""
    if outputs.tree_weights is None:
        return (), ()
    weights = iter(np.asarray(outputs.tree_weights).tolist())
    claim, evidence = (tuple(_root_trees(side, weights)) for side in reading.sides)
    return claim, evidence


def _root_trees(side: Side, weights: Iterator[float]) -> Iterator[RootTree]:
    entities = side.structure.entities
    for tree, weight in zip(side.trees, weights, strict=False):
        if tree.is_root:
            parts = _with_nested(side, tree)
            structure = Structure.of(
                side.structure.text,
                [entities[each] for part in parts for each in part.entities],
                [(entities[r.head], entities[r.tail], r.type) for p in parts for r in p.relations],
            )
            root = None if tree.head is None else structure.entities.index(entities[tree.head])
            yield RootTree(structure, root, weight)


def _with_nested(side: Side, root: Tree) -> list[Tree]:
    by_head, parts, seen = {tree.head: tree for tree in side.trees}, [root], set[int]()
    for part in parts:  # The list grows as it is walked.
        parts += [by_head[each] for each in part.nested if each not in seen]
        seen.update(part.nested)
    return parts
