"""A span-based entity and relation model after SpERT (Eberts and Ulges 2020, arXiv:1909.07755).

It reads one sentence. Use `jax.vmap` for a batch.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from jaxverify.data.structures import ENTITY_TYPES, RELATION_TYPES
from jaxverify.encoders import Encoder, Tokens
from jaxverify.extraction.config import ExtractorConfig
from jaxverify.extraction.segmentation import IMPOSSIBLE, span_probabilities
from jaxverify.layers.dropout import dropout, split_key
from jaxverify.layers.pooling import range_max

# The tokens between two entities are counted in steps that grow.
_GAPS = (1, 2, 3, 5, 8, 13, 21)
# Few spans are entities, so training starts from these odds.
_FIRST_LOGIT = -4.0


class SentenceInputs(NamedTuple):
    tokens: Tokens
    """One row."""
    opens_word: Bool[ArrayLike, "length"]
    closes_word: Bool[ArrayLike, "length"]
    frozen_states: Float[ArrayLike, "1 length dim"] | None = None
    last_states: Float[ArrayLike, "1 length dim"] | None = None


class Spans(NamedTuple):
    """Entities, as the tokens from `starts` up to but not including `ends`."""

    starts: Int[ArrayLike, "spans"]
    ends: Int[ArrayLike, "spans"]
    types: Int[ArrayLike, "spans"]


class Candidates(NamedTuple):
    """The likeliest spans, best first, and how each two would be related if both were entities."""

    spans: Spans
    probabilities: Float[ArrayLike, "spans"]
    relations: Float[ArrayLike, "heads tails relation_types"]


class SpanScorer(nnx.Module):
    """Scores a span by its maxima, its width, and the tokens on either side of each end."""

    def __init__(self, width: int, config: ExtractorConfig, *, rngs: nnx.Rngs) -> None:
        self.tokens = nnx.Linear(width, 5 * config.hidden_dim, rngs=rngs)
        self.widths = nnx.Param(jnp.zeros((config.span_tokens, config.hidden_dim)))
        self.output = _output(config.hidden_dim, len(ENTITY_TYPES), rngs)

    def __call__(
        self, states: Float[Array, "length dim"], inputs: SentenceInputs
    ) -> Float[Array, "length widths types"]:
        before, first, inside, last, after = jnp.split(self.tokens(states), 5, axis=-1)
        starts = jnp.arange(len(states))[:, None]
        reach = starts + jnp.arange(len(self.widths[...]))
        finals = jnp.minimum(reach, len(states) - 1)
        opening, closing = first + jnp.roll(before, 1, 0), last + jnp.roll(after, -1, 0)
        hidden = opening[:, None] + range_max(inside, starts, finals + 1) + closing[finals]
        logits = self.output(jax.nn.gelu(hidden / 2 + self.widths[...]))
        whole_words = (
            jnp.asarray(inputs.opens_word)[starts] & jnp.asarray(inputs.closes_word)[finals]
        )
        return jnp.where((whole_words & (reach == finals))[..., None], logits, IMPOSSIBLE)


class RelationScorer(nnx.Module):
    """Scores an ordered pair of entities by each, by their product and by what lies between."""

    def __init__(self, width: int, config: ExtractorConfig, *, rngs: nnx.Rngs) -> None:
        hidden = config.hidden_dim
        self.tokens = nnx.Linear(width, 4 * hidden, rngs=rngs)
        self.types = nnx.Embed(len(ENTITY_TYPES), hidden, embedding_init=_UNIT, rngs=rngs)
        self.roles = nnx.Linear(hidden, 4 * hidden, rngs=rngs)
        self.gaps = nnx.Embed(2 * len(_GAPS) + 2, hidden, embedding_init=_UNIT, rngs=rngs)
        self.output = _output(hidden, len(RELATION_TYPES), rngs)

    def __call__(
        self, states: Float[Array, "length dim"], spans: Spans
    ) -> Float[Array, "heads tails relation_types"]:
        starts, ends, types = map(jnp.asarray, spans)
        first, inside, last, context = jnp.split(self.tokens(states), 4, axis=-1)
        entities = first[starts] + range_max(inside, starts, ends) + last[ends - 1]
        roles = self.roles((entities + self.types(types)) / 2)
        head, tail, head_factor, tail_factor = jnp.split(roles, 4, axis=-1)

        gap = jnp.minimum(ends[:, None], ends), jnp.maximum(starts[:, None], starts)
        steps = ((gap[1] - gap[0])[..., None] >= jnp.array(_GAPS)).sum(-1)
        between = range_max(context, *gap) + self.gaps(2 * steps + (starts[:, None] < starts))
        hidden = head[:, None] + tail + head_factor[:, None] * tail_factor + between
        return self.output(jax.nn.gelu(hidden / 2))


class Extractor(nnx.Module):
    def __init__(self, encoder: Encoder, config: ExtractorConfig, *, rngs: nnx.Rngs) -> None:
        self.config = config
        self.encoder = encoder
        self.spans = SpanScorer(encoder.config.hidden_size, config, rngs=rngs)
        self.relations = RelationScorer(encoder.config.hidden_size, config, rngs=rngs)

    def __call__(self, inputs: SentenceInputs) -> Candidates:
        """Has room for an entity on every second token."""
        states = self.encode(inputs)
        probabilities = span_probabilities(self.spans(states, inputs))
        best, places = jax.lax.top_k(probabilities.ravel(), len(states) // 2)
        starts, widths, types = jnp.unravel_index(places, probabilities.shape)
        spans = Spans(starts, starts + widths + 1, types)
        return Candidates(spans, best, jax.nn.sigmoid(self.relations(states, spans)))

    def encode(
        self, inputs: SentenceInputs, key: PRNGKeyArray | None = None
    ) -> Float[Array, "length dim"]:
        """With a key, dropout is on."""
        encoder_key, states_key = split_key(key, 2)
        _, (states,) = self.encoder.states(
            inputs.tokens, inputs.frozen_states, encoder_key, inputs.last_states
        )
        return dropout(jax.nn.standardize(states), self.config.dropout, states_key)

    def parameter_group(self, name: str) -> str | None:
        """`encoder` or `head` for a weight that trains, and None for a frozen one."""
        owner, *path = name.split(".")
        if owner == "encoder":
            return "encoder" if self.encoder.trains(path) else None
        return "head"


_UNIT = nnx.initializers.normal(1.0)


def _output(hidden: int, classes: int, rngs: nnx.Rngs) -> nnx.Linear:
    return nnx.Linear(hidden, classes, bias_init=nnx.initializers.constant(_FIRST_LOGIT), rngs=rngs)
