"""Lays a pruned evidence graph out on a circle. Points are complex numbers."""

import cmath
import itertools
import math
from typing import NamedTuple

from jaxverify.data.records import PrunedGraph

NODE_RADIUS = 14
_MARGIN = NODE_RADIUS + 4


class Node(NamedTuple):
    sentence: int
    at: complex


class Edge(NamedTuple):
    sender: int
    receiver: int
    gate: float
    line: tuple[complex, complex]
    arrowhead: tuple[complex, complex, complex]


class Drawing(NamedTuple):
    extent: float
    """Half the width of a square, centred on the origin, that holds everything."""
    nodes: list[Node]
    edges: list[Edge]
    """Those whose gate is open."""
    possible_edges: int


def draw(graph: PrunedGraph) -> Drawing:
    count = len(graph.sentences)
    radius = 0 if count == 1 else max(62, count * NODE_RADIUS * 1.4 / math.pi)
    nodes = [
        Node(sentence, cmath.rect(radius, 2 * math.pi * place / count - math.pi / 2))
        for place, sentence in enumerate(graph.sentences)
    ]
    edges = [
        _edge(nodes[sender], nodes[receiver], gate)
        for receiver, sender in itertools.permutations(range(count), 2)
        if (gate := graph.gates[receiver][sender]) > 0
    ]
    return Drawing(max(radius, 62) + _MARGIN, nodes, edges, count * (count - 1))


def _edge(sender: Node, receiver: Node, gate: float) -> Edge:
    ahead = (receiver.at - sender.at) / abs(receiver.at - sender.at)
    # Each direction keeps to its own side, so that both can be seen.
    aside = 3.5j * ahead
    start, tip = sender.at + ahead * NODE_RADIUS + aside, receiver.at - ahead * NODE_RADIUS + aside
    base = tip - 8 * ahead
    arrowhead = (tip, base + aside * 0.9, base - aside * 0.9)
    return Edge(sender.sentence, receiver.sentence, gate, (start, base), arrowhead)
