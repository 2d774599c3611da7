"""The parts of a document that the large encoder reads."""

import dataclasses
from collections.abc import Collection, Iterable

import numpy as np
from jaxtyping import Float

from jaxverify.data.records import Document


def best_sentences(scores: Float[np.ndarray, "sentences"], count: int) -> list[int]:
    """The indices of the highest scores, best first, without the empty sentences."""
    ranked = np.argsort(-scores, kind="stable")[:count]
    return [int(index) for index in ranked if np.isfinite(scores[index])]


def excerpt(document: Document, sentences: Collection[int]) -> Document:
    """The title and these sentences. The others are emptied, so that indices stay as they were."""
    kept = tuple(
        text if index in sentences else "" for index, text in enumerate(document.sentences)
    )
    return dataclasses.replace(document, sentences=kept)


def only(document: Document, sentences: Iterable[int]) -> Document:
    """The title and these sentences, numbered anew."""
    return dataclasses.replace(document, sentences=tuple(document.sentences[i] for i in sentences))


def sentence_alone(document: Document, sentence: int) -> Document:
    """One sentence, with nothing else that could show the claim."""
    return dataclasses.replace(excerpt(document, [sentence]), title="")
