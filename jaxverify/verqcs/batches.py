"""Turns readings into padded arrays: the one path for both training and prediction."""

import operator
from collections.abc import Sequence

import numpy as np

from jaxverify.data.structures import ENTITY_TYPES, RELATION_TYPES
from jaxverify.encoders.cache import FrozenStateCache
from jaxverify.encoders.layerwise import pad_states
from jaxverify.encoders.prediction import predict
from jaxverify.encoders.tokenizer import pad_windows
from jaxverify.layers.gcn import NO_TREE, Forest
from jaxverify.placement import Shape
from jaxverify.verqcs.inputs import PairInputs, PairOutputs, StructureInputs
from jaxverify.verqcs.model import Verqcs
from jaxverify.verqcs.reading import NODES_PER_ENTITY, Reading


def pair_inputs(
    reading: Reading, shape: Shape, cache: FrozenStateCache | None = None
) -> PairInputs:
    return PairInputs(
        pad_windows(reading.windows, shape.windows, shape.length),
        _structure_inputs(reading, shape) if shape.nodes else None,
        pad_states(cache.read(reading.windows), shape) if cache else None,
    )


def run(
    model: Verqcs,
    readings: Sequence[Reading],
    micro_batch_tokens: int | None = None,
    cache: FrozenStateCache | None = None,
) -> list[PairOutputs]:
    """The model's outputs for each reading, in order, without dropout."""
    return predict(
        model,
        readings,
        windows_of=operator.attrgetter("windows"),
        shape_of=operator.attrgetter("shape"),
        to_inputs=pair_inputs,
        cache=cache,
        micro_batch_tokens=micro_batch_tokens,
        description="Reading",
    )


def _structure_inputs(reading: Reading, shape: Shape) -> StructureInputs:
    places = np.full((shape.windows, shape.length), -1, np.int32)
    for row, each in enumerate(reading.places):
        places[row, : len(each)] = each
    spans = np.zeros((shape.nodes, 2), np.int32)
    kinds = np.zeros((shape.nodes, len(ENTITY_TYPES) + 1), bool)
    row = first_token = 0
    for is_evidence, side in enumerate(reading.sides):
        for entity in side.structure.entities:
            spans[row] = np.add(first_token, side.tokens.covering(entity.start, entity.end))
            kinds[row, ENTITY_TYPES.index(entity.type)], kinds[row, -1] = True, is_evidence
            row += 1
        first_token += len(side.tokens.ids)
    return StructureInputs(
        places, spans, kinds, *_forest(reading, shape), np.ones(shape.depth, bool)
    )


def _forest(reading: Reading, shape: Shape) -> tuple[np.ndarray, np.ndarray, Forest, np.ndarray]:
    size = NODES_PER_ENTITY * shape.nodes
    entities, roles = np.zeros(size, np.int32), np.zeros((size, len(RELATION_TYPES)), bool)
    trees, nested = np.full((2, size), NO_TREE, np.int32)
    edges, views = np.full((2, size), size - 1, np.int32), np.zeros((2, size), bool)
    roots = np.zeros((2, shape.nodes), bool)
    node = edge = first_entity = first_tree = 0
    for is_evidence, side in enumerate(reading.sides):
        numbers = {tree.head: first_tree + place for place, tree in enumerate(side.trees)}
        for tree in side.trees:
            roots[is_evidence, numbers[tree.head]] = tree.is_root
            nodes = {entity: node + place for place, entity in enumerate(tree.entities)}
            for entity, at in nodes.items():
                entities[at], trees[at] = first_entity + entity, numbers[tree.head]
                kind = side.structure.entities[entity].type
                if entity in tree.nested:
                    nested[at], kind = numbers[entity], "factor"
                views[:, at] = kind != "modifier", kind != "factor"
            for each in tree.relations:
                roles[nodes[each.tail], RELATION_TYPES.index(each.type)] = True
            # Two relations between the same entities are one edge.
            for ends in sorted(
                {tuple(sorted((nodes[r.head], nodes[r.tail]))) for r in tree.relations}
            ):
                edges[:, edge], edge = ends, edge + 1
            node += len(nodes)
        first_entity += len(side.structure.entities)
        first_tree += len(side.trees)
    return entities, roles, Forest(trees, nested, views, *edges), roots
