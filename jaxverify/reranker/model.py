"""The reranker, for one claim and one text. Use `jax.vmap` for a batch."""

from typing import NamedTuple

import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from jaxverify.encoders import Encoder, Tokens
from jaxverify.errors import UserError
from jaxverify.retrieval import overlap

FEATURES = overlap.SENTENCE_FEATURES + overlap.DOCUMENT_FEATURES + 2


class RerankerInputs(NamedTuple):
    tokens: Tokens
    """One row."""
    features: Float[ArrayLike, "features"]


class Reranker(nnx.Module):
    """The log-odds that a text is evidence: a cross-encoder's score plus word overlap."""

    def __init__(self, encoder: Encoder, *, rngs: nnx.Rngs) -> None:
        if len(encoder.config.labels) != 1:
            raise UserError("the reranker's encoder must be a cross-encoder that gives one score")
        self.encoder = encoder
        # Search rerankers score from -11 to 11, which is far too sure for log-odds of evidence.
        self.scale = nnx.Param(jnp.full((), 0.3, jnp.float32))
        self.lexical = nnx.Linear(FEATURES, 1, kernel_init=nnx.initializers.zeros, rngs=rngs)

    def __call__(self, inputs: RerankerInputs, key: PRNGKeyArray | None = None) -> Float[Array, ""]:
        return self.score((self.encoder(inputs.tokens, key)[0, 0], inputs.features))

    def score(
        self, text: tuple[Float[ArrayLike, "dim"], Float[ArrayLike, "features"]]
    ) -> Float[Array, ""]:
        """From the first token's last state, and the features."""
        first_token, features = (jnp.asarray(each, jnp.float32) for each in text)
        return (self.scale[...] * self.encoder.classifier(first_token) + self.lexical(features))[0]

    def parameter_group(self, name: str) -> str | None:
        """`encoder` or `prior` for a weight that trains, and None for a frozen one."""
        owner, *path = name.split(".")
        if owner == "encoder":
            return "encoder" if self.encoder.trains(path) else None
        return "prior"
