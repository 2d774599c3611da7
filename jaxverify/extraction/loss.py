"""The extractor's loss, for one sentence."""

from typing import NamedTuple

import jax.numpy as jnp
import optax
from jaxtyping import Array, ArrayLike, Bool, Float

from jaxverify.extraction.model import Spans
from jaxverify.extraction.segmentation import log_partition


class SentenceTargets(NamedTuple):
    spans: Spans
    """No two overlap. Padding is empty."""
    relations: Bool[ArrayLike, "heads tails relation_types"]


def extraction_loss(
    span_logits: Float[Array, "length widths types"],
    relation_logits: Float[Array, "heads tails relation_types"],
    targets: SentenceTargets,
) -> dict[str, Float[Array, ""]]:
    """The negative log-likelihood of the gold entities, and of the relations among them.

    Each relation type is decided by itself, since one pair of entities can have two.
    """
    starts, ends, types = map(jnp.asarray, targets.spans)
    real = ends > starts
    gold = jnp.where(real, span_logits[starts, ends - starts - 1, types], 0).sum()
    entities = log_partition(span_logits) - gold
    pairs = real[:, None] & real & ~jnp.eye(len(real), dtype=bool)
    errors = optax.sigmoid_binary_cross_entropy(relation_logits, jnp.asarray(targets.relations))
    relations = (errors.sum(-1) * pairs).sum()
    return {"loss": entities + relations, "entities": entities, "relations": relations}
