"""One transformer layer, shared by BERT, RoBERTa and DeBERTa-v3."""

import functools
import math

import jax
import numpy as np
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxverify.encoders.attention import attend, fused_attention, fused_kernel
from jaxverify.encoders.config import EncoderConfig, TuningConfig
from jaxverify.encoders.lora import Projection
from jaxverify.encoders.relative import distance_buckets, relative_scores
from jaxverify.layers.dropout import dropout, split_key

_PROJECTIONS = ("query", "key", "value", "attention_output", "expand", "contract")


def layer_norm(config: EncoderConfig, dtype: DTypeLike, rngs: nnx.Rngs) -> nnx.LayerNorm:
    return nnx.LayerNorm(config.hidden_size, epsilon=config.layer_norm_eps, dtype=dtype, rngs=rngs)


def _gelu(x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Exact GELU. `jax.nn.gelu` goes through `erfc`, which is several times slower on a CPU."""
    return x * (0.5 + 0.5 * jax.lax.erf(x * math.sqrt(0.5)))


class EncoderLayer(nnx.Module):
    def __init__(self, config: EncoderConfig, *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.config = config
        width, inner = config.hidden_size, config.intermediate_size
        linear = functools.partial(Projection, dtype=dtype, rngs=rngs)
        self.query = linear(width, width)
        self.key = linear(width, width)
        self.value = linear(width, width)
        self.attention_output = linear(width, width)
        self.attention_norm = layer_norm(config, dtype, rngs)
        self.expand = linear(width, inner)
        self.contract = linear(inner, width)
        self.output_norm = layer_norm(config, dtype, rngs)

    def add_adapters(self, rank: int, rngs: nnx.Rngs) -> None:
        """Puts a LoRA adapter, at first a no-op, beside every projection."""
        for name in _PROJECTIONS:
            getattr(self, name).add_adapter(rank, rngs)

    def __call__(
        self,
        states: Float[Array, "batch length dim"],
        mask: Bool[Array, "batch length"],
        positions: Float[Array, "buckets dim"] | None,
        tuning: TuningConfig,
        key: PRNGKeyArray | None,
    ) -> Float[Array, "batch length dim"]:
        weights_key, attended_key, output_key = split_key(key, 3)
        queries, keys, values = (
            self._heads(each.adapted(states)) for each in (self.query, self.key, self.value)
        )
        drops = weights_key is not None and tuning.attention_dropout > 0
        if positions is None and not drops and (kernel := fused_kernel(queries)):
            context = fused_attention(queries, keys, values, mask, kernel)
        else:
            scores = self._scores(queries, keys, positions)
            context = attend(scores, values, mask, tuning.attention_dropout, weights_key)
        attended = self.attention_output.adapted(context.swapaxes(1, 2).reshape(states.shape))
        states = self.attention_norm(states + dropout(attended, tuning.dropout, attended_key))
        output = self.contract.adapted(_gelu(self.expand.adapted(states)))
        return self.output_norm(states + dropout(output, tuning.dropout, output_key))

    def _scores(
        self,
        queries: Float[Array, "batch heads length head_dim"],
        keys: Float[Array, "batch heads length head_dim"],
        positions: Float[Array, "buckets dim"] | None,
    ) -> Float[Array, "batch heads length length"]:
        if positions is None:
            return (queries / math.sqrt(queries.shape[-1])) @ keys.swapaxes(-1, -2)
        scores = queries @ keys.swapaxes(-1, -2)
        rows = distance_buckets(queries.shape[2], self.config)
        position_queries = self._project_rows(self.query, positions, rows)
        position_keys = self._project_rows(self.key, positions, rows)
        scores += relative_scores(queries, keys, position_queries, position_keys)
        return scores / math.sqrt(3 * queries.shape[-1])

    def _project_rows(
        self,
        projection: Projection,
        table: Float[Array, "buckets dim"],
        rows: Int[np.ndarray, "distances"],
    ) -> Float[Array, "heads distances head_dim"]:
        """Projects the part of the table that this length reaches.

        Adapters act on tokens only, so that under LoRA the table needs no gradient.
        """
        first, last = int(rows[0]), int(rows[-1])
        return self._heads(projection.pretrained(table[first : last + 1])[rows - first])

    def _heads(self, x: Float[Array, "*batch length dim"]) -> Float[Array, "*batch heads length _"]:
        return x.reshape(*x.shape[:-1], self.config.num_attention_heads, -1).swapaxes(-2, -3)
