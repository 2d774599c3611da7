"""The cascade's second stage: the reranker glances at each document, or at its passages."""

from collections.abc import Sequence

from jaxverify.cascade.excerpts import only
from jaxverify.cascade.reading import Candidate
from jaxverify.data.records import Document
from jaxverify.reranker.predictor import TrainedReranker
from jaxverify.retrieval.overlap import Overlap
from jaxverify.retrieval.passages import passage_ranges

_PASSAGES_GLANCED_AT, _PASSAGES_READ = 6, 3


def rank(
    reranker: TrainedReranker, claims: Sequence[tuple[str, Sequence[Document], bool]]
) -> list[list[Candidate]]:
    """For each claim, its documents and whether it cited them: those with any text, best first."""
    plans = [
        [(d, _passages(reranker, claim, d, cited)) for d in documents if d.has_text]
        for claim, documents, cited in claims
    ]
    glances = [
        (claim, only(document, passage))
        for (claim, _, _), plan in zip(claims, plans, strict=True)
        for document, passages in plan
        for passage in passages
    ]
    scores = iter(reranker.score_documents(glances).tolist())
    ranked = []
    for (claim, _, cited), plan in zip(claims, plans, strict=True):
        candidates = []
        for document, passages in plan:
            scored = sorted(((next(scores), each) for each in passages), key=lambda each: -each[0])
            best = sorted(index for _, passage in scored[:_PASSAGES_READ] for index in passage)
            part = None if len(best) == len(document.sentences) else best
            candidates.append(Candidate(claim, document, scored[0][0], cited, sentences=part))
        ranked.append(sorted(candidates, key=lambda each: -each.score))
    return ranked


def _passages(
    reranker: TrainedReranker, claim: str, document: Document, cited: bool
) -> list[range]:
    """All of a cited document's. Of a retrieved one's, those that share the most with the claim."""
    passages = passage_ranges(document)
    if cited or len(passages) <= _PASSAGES_GLANCED_AT:
        return passages
    coverage = Overlap(claim, document, reranker.reader.rarity.idf).coverage
    passages.sort(key=lambda each: -coverage[each.start : each.stop].max())
    return passages[:_PASSAGES_GLANCED_AT]
