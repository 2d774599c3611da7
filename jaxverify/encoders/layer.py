"""One transformer layer, shared by BERT, RoBERTa and DeBERTa-v3."""

import copy
import functools
import math

import jax
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from jaxverify.encoders.attention import attend, by_groups_of_heads, fused_attention, fused_kernel
from jaxverify.encoders.config import EncoderConfig, TuningConfig
from jaxverify.encoders.lora import Projection
from jaxverify.encoders.products import matmul, state_dtype
from jaxverify.encoders.relative import Positions, relative_scores
from jaxverify.layers.dropout import dropout, split_key

_PROJECTIONS = ("query", "key", "value", "attention_output", "expand", "contract")


def layer_norm(config: EncoderConfig, dtype: DTypeLike, rngs: nnx.Rngs) -> nnx.LayerNorm:
    width, epsilon = config.hidden_size, config.layer_norm_eps
    return nnx.LayerNorm(width, epsilon=epsilon, dtype=state_dtype(dtype), rngs=rngs)


def _gelu(x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Exact GELU. `jax.nn.gelu` goes through `erfc`, which is several times slower on a CPU."""
    return x * (0.5 + 0.5 * jax.lax.erf(x * math.sqrt(0.5)))


class EncoderLayer(nnx.Module):
    def __init__(self, config: EncoderConfig, *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.config, self.dtype = config, dtype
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

    def add_adapters(self, rank: int, rngs: nnx.Rngs | None) -> None:
        """Puts a LoRA adapter, at first a no-op, beside every projection."""
        for name in _PROJECTIONS:
            getattr(self, name).add_adapter(rank, rngs)

    def merged(self) -> EncoderLayer:
        """A copy for prediction. Its positions must come from this layer, not from the copy."""
        merged = copy.copy(self)
        for name in _PROJECTIONS:
            setattr(merged, name, getattr(self, name).merged())
        return merged

    def __call__(
        self,
        states: Float[Array, "batch length dim"],
        mask: Bool[Array, "batch length"],
        positions: Positions | None,
        tuning: TuningConfig,
        key: PRNGKeyArray | None,
    ) -> Float[Array, "batch length dim"]:
        weights_key, attended_key, output_key = split_key(key, 3)
        queries, keys, values = (
            self._heads(each.adapted(states)) for each in (self.query, self.key, self.value)
        )

        def attention(queries: Array, keys: Array, values: Array, table: Positions | None) -> Array:
            scores = self._scores(queries, keys, table)
            return attend(scores, values, mask, tuning.attention_dropout, weights_key, self.dtype)

        drops = weights_key is not None and tuning.attention_dropout > 0
        if positions is None and not drops and (kernel := fused_kernel(queries)):
            context = fused_attention(queries, keys, values, mask, kernel)
        elif key is None:
            context = by_groups_of_heads(attention, queries, keys, values, positions)
        else:  # The backward pass keeps all heads' scores in any case.
            context = attention(queries, keys, values, positions)
        attended = self.attention_output.adapted(context.swapaxes(1, 2).reshape(states.shape))
        states = self.attention_norm(states + dropout(attended, tuning.dropout, attended_key))
        output = self.contract.adapted(_gelu(self.expand.adapted(states)))
        return self.output_norm(states + dropout(output, tuning.dropout, output_key))

    def project_positions(self, table: Float[Array, "rows dim"] | None) -> Positions | None:
        """Adapters act on tokens only, so that under LoRA the table needs no gradient."""
        if table is None:
            return None
        return Positions(*(self._heads(each.pretrained(table)) for each in (self.query, self.key)))

    def _scores(
        self,
        queries: Float[Array, "batch heads length head_dim"],
        keys: Float[Array, "batch heads length head_dim"],
        positions: Positions | None,
    ) -> Float[Array, "batch heads length length"]:
        if positions is None:
            return matmul(queries / math.sqrt(queries.shape[-1]), keys.mT, self.dtype)
        scores = matmul(queries, keys.mT, self.dtype)
        scores += relative_scores(queries, keys, positions, self.config, self.dtype)
        return scores / math.sqrt(3 * queries.shape[-1])

    def _heads(self, x: Float[Array, "*batch length dim"]) -> Float[Array, "*batch heads length _"]:
        return x.reshape(*x.shape[:-1], self.config.num_attention_heads, -1).swapaxes(-2, -3)
