"""Annotated sentences in SpERT's JSON format, in VerQCS's schema or in SciClaim's."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from jaxverify.data.nesting import without_overlaps
from jaxverify.data.structures import (
    ENTITY_TYPES,
    RELATION_TYPES,
    Entity,
    EntityType,
    RelationType,
    Structure,
)
from jaxverify.errors import UserError

_ENTITIES: Mapping[str, EntityType] = {
    **{each: each for each in ENTITY_TYPES},
    **dict.fromkeys(("magnitude", "evidence", "epistemic", "qualifier"), "modifier"),
}
_RELATIONS: Mapping[str, RelationType | None] = {
    **{each: each for each in RELATION_TYPES},
    "modifier": "modifying",
    **dict.fromkeys(("q+", "q-", "subtype")),
}


class _Span(msgspec.Struct):
    start: int
    end: int
    type: str


class _Relation(msgspec.Struct):
    head: int
    tail: int
    type: str


class _Sentence(msgspec.Struct):
    tokens: list[str]
    entities: list[_Span]
    relations: list[_Relation] = []
    text: str | None = None


def read_spert(path: Path) -> list[Structure]:
    """The file's sentences in VerQCS's schema, with no two entities overlapping."""
    try:
        sentences = msgspec.json.decode(path.read_text("utf-8-sig"), type=list[Any])
    except ValueError as error:
        raise UserError(f"{path} is not a JSON list of sentences in UTF-8: {error}") from None
    structures = []
    for number, fields in enumerate(sentences, start=1):
        try:
            structures.append(without_overlaps(_structure(msgspec.convert(fields, _Sentence))))
        except ValueError as error:
            raise UserError(f"{path}, sentence {number}: {error}") from None
    return structures


def visible(text: str) -> str:
    """What a text and its tokens have in common."""
    return "".join(text.split())


def respaced(structure: Structure, text: str) -> Structure:
    """The same structure over a text that differs only in its white space."""
    before, after = (
        [place for place, each in enumerate(version) if not each.isspace()]
        for version in (structure.text, text)
    )
    moved = dict(zip(before, after, strict=True))
    entities = (Entity(moved[e.start], moved[e.end - 1] + 1, e.type) for e in structure.entities)
    return Structure(text, tuple(entities), structure.relations)


def _structure(sentence: _Sentence) -> Structure:
    entities = [_entity(sentence.tokens, each) for each in sentence.entities]
    links = []
    for each in sentence.relations:
        if not (0 <= each.head < len(entities) and 0 <= each.tail < len(entities)):
            raise ValueError(
                f"a relation joins entities {each.head} and {each.tail}, of {len(entities)}"
            )
        if kind := _mapped(each.type, _RELATIONS):
            links.append((entities[each.head], entities[each.tail], kind))
    structure = Structure.of(" ".join(sentence.tokens), entities, links)
    # The text as it was written, since that is what the extractor will meet.
    if sentence.text and visible(sentence.text) == visible(structure.text):
        return respaced(structure, sentence.text)
    return structure


def _entity(tokens: Sequence[str], span: _Span) -> Entity:
    words = " ".join(tokens[span.start : span.end])
    if not (0 <= span.start < span.end <= len(tokens) and words.strip()):
        raise ValueError(f"an entity spans tokens {span.start} to {span.end}, of {len(tokens)}")
    start = sum(len(each) + 1 for each in tokens[: span.start]) + len(words) - len(words.lstrip())
    return Entity(start, start + len(words.strip()), _mapped(span.type, _ENTITIES))


def _mapped[Type](name: str, types: Mapping[str, Type]) -> Type:
    if name.lower() not in types:
        raise ValueError(f"unknown type {name!r}; expected one of: {', '.join(types)}")
    return types[name.lower()]
