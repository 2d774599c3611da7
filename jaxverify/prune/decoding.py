"""From the model's outputs to labels and rationale sentences."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.special import expit, softmax

from jaxverify.data.records import STANCES, Claim, PredictedEvidence, Prediction, PrunedGraph
from jaxverify.metrics.scifact import mean_f1, scifact_metrics
from jaxverify.prune.inputs import PassageOutputs
from jaxverify.prune.passages import Passage

THRESHOLD_GRID = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8, 0.15)


@dataclass(frozen=True)
class Thresholds:
    label: float = 0.5
    """The least probability of support, or of contradiction, at which it is predicted."""
    rationale: float = 0.5
    """The least probability at which a sentence joins the most likely one."""


@dataclass(frozen=True)
class DocumentScores:
    probabilities: Float[np.ndarray, "3"]
    """In the order of `LABELS`."""
    rationales: Mapping[int, float]
    """Each sentence's probability of being a rationale, if the document is evidence."""
    open_edges: int
    gated_edges: int
    graph: PrunedGraph | None = None
    """That of the most relevant passage."""


ClaimScores = Mapping[str, DocumentScores]


def merge_passages(
    passages: Sequence[Passage], outputs: Sequence[PassageOutputs]
) -> DocumentScores:
    """The most relevant passage gives the label.

    Another passage's sentences count as far as it is likely to have that same stance.
    """
    relevance = expit([float(each.relevance_logit) for each in outputs])
    stances = relevance[:, None] * softmax([each.stance_logits for each in outputs], axis=1)
    best = relevance.argmax()
    agreement = stances[:, stances[best].argmax()]
    rationales: dict[int, float] = {}
    for passage, output, agrees in zip(passages, outputs, agreement, strict=True):
        weight = agrees / agreement[best] if agrees < agreement[best] else 1.0
        for sentence, logit in zip(passage.sentences, output.rationale_logits, strict=False):
            rationales[sentence] = max(rationales.get(sentence, 0.0), float(weight * expit(logit)))
    nodes, gates, graph = passages[best].sentences, outputs[best].gates, None
    if gates is not None:
        graph = PrunedGraph(nodes, gates[-1, : len(nodes), : len(nodes)].tolist())
    return DocumentScores(
        probabilities=np.append(stances[best], 1 - relevance[best]),
        rationales=rationales,
        open_edges=sum(
            int(np.count_nonzero(each.gates)) for each in outputs if each.gates is not None
        ),
        gated_edges=int(np.sum([each.gated_edges for each in outputs])),
        graph=graph,
    )


def decode(scores: DocumentScores, thresholds: Thresholds) -> PredictedEvidence | None:
    """A label always comes with at least one sentence. Sentences are in order of confidence."""
    stance = int(scores.probabilities[: len(STANCES)].argmax())
    if scores.probabilities[stance] < thresholds.label:
        return None
    best, *others = sorted(scores.rationales, key=lambda index: -scores.rationales[index])
    likely = [index for index in others if scores.rationales[index] >= thresholds.rationale]
    return PredictedEvidence(STANCES[stance], (best, *likely))


def decode_claims(
    claims: Sequence[Claim], scores: Sequence[ClaimScores], thresholds: Thresholds
) -> list[Prediction]:
    return [
        Prediction(
            claim.id,
            {key: found for key, each in documents.items() if (found := decode(each, thresholds))},
        )
        for claim, documents in zip(claims, scores, strict=True)
    ]


def fit_thresholds(
    claims: Sequence[Claim],
    scores: Sequence[ClaimScores],
    label_grid: Sequence[float] = THRESHOLD_GRID,
    rationale_grid: Sequence[float] = THRESHOLD_GRID,
) -> Thresholds:
    """The pair with the best mean F1, on a grid kept coarse because validation sets are small.

    Ties go to the pair nearest the middle.
    """
    return max(
        itertools.starmap(Thresholds, itertools.product(label_grid, rationale_grid)),
        key=lambda each: mean_f1(scifact_metrics(claims, decode_claims(claims, scores, each))),
    )


def gate_metrics(scores: Sequence[ClaimScores]) -> dict[str, float]:
    """`edges_kept`, the share of all gated edges that stayed open, if any edge had a gate."""
    documents = [each for claim in scores for each in claim.values()]
    gated = sum(each.gated_edges for each in documents)
    return {"edges_kept": sum(each.open_edges for each in documents) / gated} if gated else {}
