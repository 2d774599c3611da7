"""From the extractor's candidates to a structure with character spans."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jaxverify.data.structures import ENTITY_TYPES, RELATION_TYPES, Entity, Link, Structure
from jaxverify.experiment import Share
from jaxverify.extraction.batches import Piece
from jaxverify.extraction.model import Candidates
from jaxverify.metrics.structures import structure_metrics

Scored = Sequence[tuple[Piece, Candidates]]
"""The pieces of one sentence."""

_GRID = (0.4, 0.5, 0.3, 0.6, 0.2)


@dataclass(frozen=True)
class Thresholds:
    """The least probabilities at which entities and relations are kept."""

    entity: Share = 0.4
    relation: Share = 0.4


def decode(sentence: str, scored: Scored, thresholds: Thresholds) -> Structure:
    """Of two entities that overlap, the likelier stays."""
    entities: list[Entity] = []
    links: list[Link] = []
    for piece, candidates in scored:
        starts, ends, types = map(np.asarray, candidates.spans)
        kept: dict[int, Entity] = {}
        for row in np.flatnonzero(
            np.asarray(candidates.probabilities) > thresholds.entity
        ).tolist():
            start, end = piece.tokens.starts[starts[row]], piece.tokens.ends[ends[row] - 1]
            entity = Entity(int(start), int(end), ENTITY_TYPES[types[row]])
            if not any(map(entity.overlaps, kept.values())):
                kept[row] = entity
        entities += kept.values()
        likely = np.argwhere(np.asarray(candidates.relations) > thresholds.relation).tolist()
        links += [
            (kept[head], kept[tail], RELATION_TYPES[kind])
            for head, tail, kind in likely
            if head in kept and tail in kept
        ]
    return Structure.of(sentence, entities, links)


def fit_thresholds(gold: Sequence[Structure], scored: Sequence[Scored]) -> Thresholds:
    """The pair with the best mean of entity and relation F1. Ties go to the middle of the grid."""
    candidates = (Thresholds(entity, relation) for entity in _GRID for relation in _GRID)
    return max(candidates, key=lambda each: measure(gold, scored, each)["score"])


def measure(
    gold: Sequence[Structure], scored: Sequence[Scored], thresholds: Thresholds
) -> dict[str, float]:
    predicted = [decode(g.text, each, thresholds) for g, each in zip(gold, scored, strict=True)]
    metrics = structure_metrics(gold, predicted)
    return {"score": (metrics["entity_f1"] + metrics["relation_f1"]) / 2, **metrics}
