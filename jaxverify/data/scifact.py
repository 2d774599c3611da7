"""Readers for SciFact's corpus, claims and predictions files."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated

import msgspec

from jaxverify.data.jsonl import read_records
from jaxverify.data.records import (
    STANCES,
    Claim,
    Corpus,
    Document,
    GoldEvidence,
    PredictedEvidence,
    Prediction,
    RecordId,
)
from jaxverify.errors import UserError

_SentenceIndex = Annotated[int, msgspec.Meta(ge=0)]


class _DocumentLine(msgspec.Struct):
    doc_id: RecordId
    abstract: tuple[str, ...]
    title: str | None = None
    pmid: int | str | None = None
    doi: str | None = None


class _LabelledSentences(msgspec.Struct):
    label: str
    sentences: tuple[_SentenceIndex, ...]


class _ClaimLine(msgspec.Struct):
    id: RecordId
    claim: str
    evidence: dict[str, list[_LabelledSentences]] | None = None
    cited_doc_ids: tuple[RecordId, ...] = ()
    doc_ids: tuple[RecordId, ...] = ()


class _PredictionLine(msgspec.Struct):
    id: RecordId
    evidence: dict[str, _LabelledSentences]


def read_corpus(path: Path) -> Corpus:
    def build(line: _DocumentLine) -> tuple[RecordId, Document]:
        pmid = str(line.pmid) if line.pmid else None
        return line.doc_id, Document(line.doc_id, line.title or "", line.abstract, pmid, line.doi)

    if not (corpus := read_records(path, _DocumentLine, build)):
        raise UserError(f"{path} holds no documents")
    return corpus


def read_claims(path: Path, corpus: Corpus | None = None, *, labelled: bool = True) -> list[Claim]:
    """Reads claims and, given a corpus, checks every document and sentence that they name."""

    def build(line: _ClaimLine) -> tuple[RecordId, Claim]:
        if not line.claim.strip():
            raise ValueError("the claim is empty")
        if labelled and line.evidence is None:
            raise ValueError("no `evidence` field; a claim without evidence has an empty one, {}")
        evidence = {key: _gold_evidence(key, sets) for key, sets in (line.evidence or {}).items()}
        cited = tuple(dict.fromkeys(map(str, line.cited_doc_ids + line.doc_ids)))
        claim = Claim(line.id, line.claim.strip(), evidence, cited)
        if corpus is not None:
            _check_references(claim, corpus)
        return line.id, claim

    if not (claims := read_records(path, _ClaimLine, build)):
        raise UserError(f"{path} holds no claims")
    return list(claims.values())


def read_predictions(path: Path, claim_ids: Collection[str]) -> list[Prediction]:
    """Reads the leaderboard format. Every line must be about one of `claim_ids`."""

    def build(line: _PredictionLine) -> tuple[RecordId, Prediction]:
        if str(line.id) not in claim_ids:
            raise ValueError(f"claim {line.id!r} is not in the gold file")
        evidence = {
            key: PredictedEvidence(_stance(entry.label), entry.sentences)
            for key, entry in line.evidence.items()
        }
        return line.id, Prediction(line.id, evidence)

    return list(read_records(path, _PredictionLine, build).values())


def _stance(label: str) -> str:
    if (stance := label.strip().upper()) not in STANCES:
        raise ValueError(f"unknown label {label!r}; expected {' or '.join(STANCES)}")
    return stance


def _gold_evidence(key: str, rationales: Sequence[_LabelledSentences]) -> GoldEvidence:
    if not rationales or not all(rationale.sentences for rationale in rationales):
        raise ValueError(f"the evidence in document {key!r} lists no sentences")
    labels = {_stance(rationale.label) for rationale in rationales}
    if len(labels) > 1:
        raise ValueError(f"document {key!r} is labelled both {' and '.join(STANCES)}")
    return GoldEvidence(labels.pop(), tuple(frozenset(each.sentences) for each in rationales))


def _check_references(claim: Claim, corpus: Corpus) -> None:
    for key in (*claim.evidence, *claim.cited):
        if key not in corpus:
            raise ValueError(f"unknown document {key!r}: it is not in the corpus")
    for key, evidence in claim.evidence.items():
        sentences = corpus[key].sentences
        for index in sorted(evidence.sentences):
            if index >= len(sentences):
                raise ValueError(
                    f"sentence index {index} is out of range: "
                    f"document {key!r} has {len(sentences)} sentences, counted from 0"
                )
            if not sentences[index].strip():
                raise ValueError(f"sentence {index} of document {key!r} is empty")
