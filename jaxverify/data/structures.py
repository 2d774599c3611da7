"""A text's qualitative causal structure (VerQCS, section 3)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

EntityType = Literal["factor", "association", "modifier"]
RelationType = Literal["arg0", "arg1", "comp_to", "modifying"]
ENTITY_TYPES: tuple[EntityType, ...] = get_args(EntityType)
RELATION_TYPES: tuple[RelationType, ...] = get_args(RelationType)


@dataclass(frozen=True, order=True)
class Entity:
    """The characters `text[start:end]`."""

    start: int
    end: int
    type: EntityType

    def overlaps(self, other: Entity) -> bool:
        return self.start < other.end and other.start < self.end


@dataclass(frozen=True, order=True)
class Relation:
    """From an association to its cause, effect, comparison or modifier, by entity index."""

    head: int
    tail: int
    type: RelationType


Link = tuple[Entity, Entity, RelationType]
"""A relation that holds its head and tail themselves."""


@dataclass(frozen=True)
class Structure:
    text: str
    entities: tuple[Entity, ...] = ()
    relations: tuple[Relation, ...] = ()

    @classmethod
    def of(cls, text: str, entities: Iterable[Entity], links: Iterable[Link]) -> Structure:
        """In reading order, without repeats, and with nothing linked to itself."""
        index = {entity: place for place, entity in enumerate(sorted(set(entities)))}
        relations = {Relation(index[a], index[b], kind) for a, b, kind in links if a != b}
        return cls(text, tuple(index), tuple(sorted(relations)))

    @classmethod
    def join(cls, text: str, parts: Iterable[tuple[int, Structure]]) -> Structure:
        """The structure of `text`, from those of its parts and the characters where they start."""
        entities: list[Entity] = []
        relations: list[Relation] = []
        for start, part in parts:
            first = len(entities)
            entities += [Entity(start + e.start, start + e.end, e.type) for e in part.entities]
            relations += [Relation(first + r.head, first + r.tail, r.type) for r in part.relations]
        return cls(text, tuple(entities), tuple(relations))

    @property
    def links(self) -> list[Link]:
        return [(self.entities[r.head], self.entities[r.tail], r.type) for r in self.relations]

    def words(self, entity: Entity) -> str:
        return self.text[entity.start : entity.end]
