"""BERT, RoBERTa and DeBERTa-v3 in Flax NNX."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from jaxverify.encoders.config import EncoderConfig, TuningConfig
from jaxverify.encoders.layer import EncoderLayer, layer_norm
from jaxverify.encoders.products import state_dtype
from jaxverify.encoders.relative import within_reach
from jaxverify.layers.dropout import dropout, split_key


class Tokens(NamedTuple):
    """Token sequences, padded on the right."""

    ids: Int[ArrayLike, "batch length"]
    type_ids: Int[ArrayLike, "batch length"]
    mask: Bool[ArrayLike, "batch length"]


class Embeddings(nnx.Module):
    def __init__(self, config: EncoderConfig, *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.config, self.state_dtype = config, state_dtype(dtype)
        table = functools.partial(nnx.Embed, features=config.hidden_size, rngs=rngs)
        self.words = table(config.vocab_size)
        self.norm = layer_norm(config, dtype, rngs)
        if config.type_vocab_size:
            self.types = table(config.type_vocab_size)
        if config.relative_attention:
            self.distances = table(2 * config.position_buckets)
            self.distance_norm = layer_norm(config, dtype, rngs)
        else:
            self.positions = table(config.max_position_embeddings)

    def __call__(self, tokens: Tokens) -> Float[Array, "batch length dim"]:
        states = self.words(jnp.asarray(tokens.ids)).astype(jnp.float32)
        if self.config.type_vocab_size:
            states += self.types(jnp.asarray(tokens.type_ids))
        if (limit := self.config.max_tokens) is not None:
            if (length := states.shape[-2]) > limit:
                raise ValueError(f"{length} tokens, but this encoder has {limit} positions")
            states += self.positions(self.config.first_position + jnp.arange(length))
        return self.norm(states)

    def relative_positions(self) -> Float[Array, "buckets dim"] | None:
        if not self.config.relative_attention:
            return None
        return self.distance_norm(self.distances.embedding[...])


class Classifier(nnx.Module):
    """A checkpoint's own classification head, which reads the first token's state."""

    def __init__(self, config: EncoderConfig, *, rngs: nnx.Rngs) -> None:
        self.uses_gelu = config.relative_attention
        self.hidden = nnx.Linear(config.hidden_size, config.hidden_size, rngs=rngs)
        self.output = nnx.Linear(config.hidden_size, len(config.labels), rngs=rngs)

    def __call__(self, first_token: Float[Array, "*batch dim"]) -> Float[Array, "*batch labels"]:
        x = self.hidden(first_token)
        return self.output(jax.nn.gelu(x, approximate=False) if self.uses_gelu else jnp.tanh(x))


class Encoder(nnx.Module):
    """A transformer encoder in two parts: `lower`, which may be frozen and cached, and `upper`.

    `dtype` is the type that matrices are multiplied in. Weights that train are float32. Dropout
    needs a key. With `rematerialize` set, the backward pass keeps only each layer's input and
    recomputes the rest.
    """

    def __init__(
        self,
        config: EncoderConfig,
        tuning: TuningConfig = TuningConfig(),
        *,
        with_classifier: bool = False,
        dtype: DTypeLike = jnp.float32,
        rngs: nnx.Rngs,
    ) -> None:
        dtype = jnp.dtype(dtype)
        self.config, self.tuning, self.dtype = config, tuning, dtype
        self.rematerialize = False
        self.embeddings = Embeddings(config, dtype=dtype, rngs=rngs)
        depth = config.num_hidden_layers - tuning.dropped_layers
        self.layers = nnx.List([EncoderLayer(config, dtype=dtype, rngs=rngs) for _ in range(depth)])
        if with_classifier:
            self.classifier = Classifier(config, rngs=rngs)

    def __call__(
        self, tokens: Tokens, key: PRNGKeyArray | None = None
    ) -> Float[Array, "batch length dim"]:
        """The last hidden states."""
        return self.upper(self.lower(tokens), tokens.mask, key)

    def states(
        self,
        tokens: Tokens,
        lower: Float[ArrayLike, "batch length dim"] | None = None,
        key: PRNGKeyArray | None = None,
        last: Float[ArrayLike, "batch length dim"] | None = None,
    ) -> tuple[Float[Array, "batch length dim"], Float[Array, "batch length dim"]]:
        """`lower`'s output and the last layer's, in float32. Computes those that are not given."""
        lower = self.lower(tokens) if lower is None else lower
        last = self.upper(lower, tokens.mask, key) if last is None else last
        return jnp.asarray(lower, jnp.float32), jnp.asarray(last, jnp.float32)

    def features(
        self,
        tokens: Tokens,
        lower: Float[ArrayLike, "batch length dim"] | None = None,
        key: PRNGKeyArray | None = None,
        last: Float[ArrayLike, "batch length dim"] | None = None,
    ) -> tuple[Float[Array, "batch*length dim"], Float[Array, "batch dim"]]:
        """For a head: the mean of each token's two `states`, and each row's last first token."""
        first, last = self.states(tokens, lower, key, last)
        return (first + last).reshape(-1, last.shape[-1]) / 2, last[:, 0]

    def lower(self, tokens: Tokens) -> Float[Array, "batch length dim"]:
        """The embeddings, passed through the frozen layers if there are any. Has no dropout."""
        return self._run(self.frozen_layers(), self.embeddings(tokens), tokens.mask, None)

    def upper(
        self,
        states: Float[ArrayLike, "batch length dim"],
        mask: Bool[ArrayLike, "batch length"],
        key: PRNGKeyArray | None = None,
    ) -> Float[Array, "batch length dim"]:
        """The layers above the frozen ones."""
        input_key, layers_key = split_key(key, 2)
        states = jnp.asarray(states, self.embeddings.state_dtype)
        states = dropout(states, self.tuning.dropout, input_key)
        return self._run(self.tuned_layers(), states, mask, layers_key)

    def frozen_layers(self) -> list[EncoderLayer]:
        return list(self.layers)[: self.tuning.frozen_layers]

    def tuned_layers(self) -> list[EncoderLayer]:
        return list(self.layers)[self.tuning.frozen_layers :]

    def add_adapters(self, rngs: nnx.Rngs | None) -> None:
        """Adds the LoRA adapters that `tuning` asks for, if any."""
        if self.tuning.lora_rank:
            for layer in self.tuned_layers():
                layer.add_adapters(self.tuning.lora_rank, rngs)

    def trains(self, path: Sequence[str]) -> bool:
        """Whether the weight at `path`, counted from this module, is trained."""
        if self.tuning.lora_rank:
            return path[-1] in ("lora_a", "lora_b")
        if path[0] == "layers":
            return int(path[1]) >= self.tuning.frozen_layers
        # DeBERTa's distance table is among the embeddings: frozen layers read it too.
        return path[0] == "classifier" or self.tuning.trains_everything

    def _run(
        self,
        layers: Sequence[EncoderLayer],
        states: Float[Array, "batch length dim"],
        mask: Bool[ArrayLike, "batch length"],
        key: PRNGKeyArray | None,
    ) -> Float[Array, "batch length dim"]:
        if (table := self.embeddings.relative_positions()) is not None:
            table = within_reach(table, states.shape[1], self.config)
        apply: Callable[..., Array] = EncoderLayer.__call__
        if self.rematerialize:
            apply = jax.checkpoint(apply, static_argnums=4)
        for layer, layer_key in zip(layers, split_key(key, len(layers)), strict=True):
            positions = layer.project_positions(table)
            states = apply(layer, states, jnp.asarray(mask), positions, self.tuning, layer_key)
        return states
