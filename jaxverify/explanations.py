"""What `Explainer.explain` returns."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

from jaxverify.data.records import RecordId
from jaxverify.data.structures import Structure
lazy from jaxverify.reports.html import explanations_fragment  # It imports this module.


@dataclass(frozen=True)
class RootTree:
    """A sub-claim, or a piece of sub-evidence."""

    structure: Structure
    """The whole claim or evidence, with only this tree's entities, those nested in it included."""
    root: int | None
    """The association that it grows from. None if the text has none: its entities are one tree."""
    weight: float
    """Its share of its side's embedding. A side's weights sum to 1."""

    @property
    def text(self) -> str:
        """From its first entity to its last."""
        entities = self.structure.entities
        return self.structure.text[entities[0].start : max(each.end for each in entities)]

    def as_json(self) -> dict[str, object]:
        structure = self.structure
        return {
            "text": self.text,
            "weight": self.weight,
            "root": self.root,
            "entities": [
                {"text": structure.words(each), **dataclasses.asdict(each)}
                for each in structure.entities
            ],
            "relations": list(map(dataclasses.asdict, structure.relations)),
        }


@dataclass(frozen=True)
class Explanation:
    id: RecordId | None
    claim: str
    evidence: str
    probabilities: Mapping[str, float]
    claim_trees: tuple[RootTree, ...]
    """In reading order, as are the evidence's. A text-only model has none."""
    evidence_trees: tuple[RootTree, ...]

    @property
    def label(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)

    @property
    def probability(self) -> float:
        return self.probabilities[self.label]

    def as_json(self) -> dict[str, object]:
        """A line of `jaxverify explain --format jsonl`."""
        return {
            "id": self.id,
            "claim": self.claim,
            "evidence": self.evidence,
            "label": self.label,
            "probabilities": dict(self.probabilities),
            "claim_trees": [each.as_json() for each in self.claim_trees],
            "evidence_trees": [each.as_json() for each in self.evidence_trees],
        }

    def _repr_html_(self) -> str:
        return Explanations([self])._repr_html_()


class Explanations(list[Explanation]):
    """One explanation per pair, in order. A notebook shows it as a report."""

    def _repr_html_(self) -> str:
        return explanations_fragment(self)
