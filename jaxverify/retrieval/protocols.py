"""The three ways to choose the abstracts on which a model is scored."""

import zlib
from typing import Literal

import numpy as np

from jaxverify.data.records import Claim, Document
from jaxverify.retrieval.retriever import Retriever

Protocol = Literal["open", "sampled", "oracle"]

SAMPLED_POOL = 150
SAMPLED_COUNT = 12


def candidates(claim: Claim, retriever: Retriever, protocol: Protocol) -> list[Document]:
    """The abstracts to read for a claim.

    `open` retrieves them. The other two are diagnostics that use gold fields: `sampled` is the
    gold abstracts plus 12 others drawn from the top 150, and `oracle` is the cited abstracts.
    """
    if protocol == "open":
        return retriever.search(claim.text)
    if protocol == "oracle":
        return [retriever.corpus[key] for key in claim.documents]
    pool = [
        document
        for document in retriever.top(claim.text, SAMPLED_POOL)
        if document.key not in claim.evidence
    ]
    # Seeded by the claim, so that every run is scored on the same draw.
    drawn = np.random.RandomState(zlib.crc32(claim.text.encode())).permutation(len(pool))
    gold = [retriever.corpus[key] for key in claim.evidence]
    return gold + [pool[position] for position in drawn[:SAMPLED_COUNT]]
