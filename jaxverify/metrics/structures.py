"""Entity and relation F1, with exact spans."""

from collections.abc import Sequence, Set

from jaxverify.data.structures import ENTITY_TYPES, RELATION_TYPES, Structure


def structure_metrics(
    gold: Sequence[Structure], predicted: Sequence[Structure]
) -> dict[str, float]:
    """Micro-averaged, and by type. A relation needs both of its entities right, types included."""
    metrics: dict[str, float] = {}
    for name, types, items_of in (
        ("entity", ENTITY_TYPES, lambda each: [(e, e.type) for e in each.entities]),
        ("relation", RELATION_TYPES, lambda each: each.links),
    ):
        wanted, found = (
            {(place, *item) for place, each in enumerate(side) for item in items_of(each)}
            for side in (gold, predicted)
        )
        metrics |= _scores(name, wanted, found)
        for kind in types:
            of_kind = ({item for item in side if item[-1] == kind} for side in (wanted, found))
            metrics |= _scores(kind, *of_kind)
    return metrics


def _scores(name: str, gold: Set[object], predicted: Set[object]) -> dict[str, float]:
    right = len(gold & predicted)
    return {
        f"{name}_precision": right / max(len(predicted), 1),
        f"{name}_recall": right / max(len(gold), 1),
        f"{name}_f1": 2 * right / max(len(gold) + len(predicted), 1),
    }
