"""Builds an encoder with its pretrained weights."""

import functools
from collections.abc import Hashable, MutableMapping

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.typing import DTypeLike

from jaxverify.devices import Precision, compute_dtype
from jaxverify.encoders.config import EncoderConfig, TuningConfig
from jaxverify.encoders.model import Encoder
from jaxverify.encoders.nli import nli_label_order
from jaxverify.encoders.source import EncoderSource, find_encoder
from jaxverify.encoders.weights import read_weights
from jaxverify.errors import UserError
from jaxverify.parameters import get_parameters, with_parameters


def load_encoder(
    source: str | EncoderSource,
    tuning: TuningConfig = TuningConfig(),
    *,
    with_classifier: bool = False,
    dtype: DTypeLike = jnp.float32,
    rngs: nnx.Rngs | None = None,
) -> Encoder:
    """Loads a pretrained encoder.

    Args:
        source: A folder, a hub name or `hub/name@revision`.
        tuning: Which weights will train.
        with_classifier: Also load the checkpoint's classification head, as `classifier`.
        dtype: The type to multiply matrices in.
        rngs: Initialises the adapters; needed only with LoRA.
    """
    if tuning.lora_rank and rngs is None:
        raise ValueError("LoRA adapters need `rngs`")
    source = find_encoder(source) if isinstance(source, str) else source
    encoder = read_encoder(source, tuning, with_classifier=with_classifier, dtype=dtype, shared={})
    encoder.add_adapters(rngs)
    return encoder


def read_encoder(
    source: EncoderSource,
    tuning: TuningConfig,
    *,
    with_classifier: bool,
    dtype: DTypeLike,
    shared: MutableMapping[Hashable, jax.Array],
) -> Encoder:
    """Has no adapters. `shared` has weights from this source, to use again and to add to."""
    config = source.config
    depth = config.num_hidden_layers - tuning.dropped_layers
    if tuning.frozen_layers > depth:
        dropped = f" and dropped_layers is {tuning.dropped_layers}" if tuning.dropped_layers else ""
        raise UserError(
            f"--config.tuning.frozen_layers is {tuning.frozen_layers}{dropped}, "
            f"but {source.name} has {config.num_hidden_layers} layers"
        )
    outline = encoder_outline(config, tuning, with_classifier=with_classifier, dtype=dtype)
    shapes = {name: leaf.shape for name, leaf in get_parameters(outline).items()}
    keys = {name: (name, _held_as(outline, name)) for name in shapes}
    weights = {name: each for name, key in keys.items() if (each := shared.get(key)) is not None}
    if len(weights) < len(shapes):
        dropped_layers = range(depth, config.num_hidden_layers)
        for name, stored in read_weights(source.weights, shapes, dropped_layers):
            if name not in weights:
                weights[name] = shared[keys[name]] = _to_device(stored, keys[name][1])
    return with_parameters(outline, weights)


def encoder_outline(
    config: EncoderConfig, tuning: TuningConfig, *, with_classifier: bool, dtype: DTypeLike
) -> Encoder:
    """An encoder with shapes for weights. Tracing one layer and copying it saves seconds."""
    one_layer = TuningConfig(dropped_layers=config.num_hidden_layers - 1)
    outline = nnx.eval_shape(
        lambda: Encoder(
            config, one_layer, with_classifier=with_classifier, dtype=dtype, rngs=nnx.Rngs(0)
        )
    )
    depth = config.num_hidden_layers - tuning.dropped_layers
    outline.tuning = tuning
    outline.layers = nnx.List([with_parameters(outline.layers[0], {}) for _ in range(depth)])
    return outline


def starting_encoder(
    source: EncoderSource,
    tuning: TuningConfig,
    precision: Precision,
    rngs: nnx.Rngs,
    *,
    nli_head: bool = False,
) -> Encoder:
    """The encoder that a run starts from, with its own NLI head if the model reads that."""
    if nli_head:
        # Says what to do, where loading would only report a missing classifier.
        nli_label_order(source.config.labels)
    dtype = compute_dtype(precision)
    return load_encoder(source, tuning, with_classifier=nli_head, dtype=dtype, rngs=rngs)


def _held_as(encoder: Encoder, name: str) -> np.dtype | None:
    """Large frozen weights are no wider than their use needs. None means as the file has it."""
    if not encoder.trains(name.split(".")):
        if name == "embeddings.words.embedding":
            return None
        if name.startswith("layers.") and name.endswith(".kernel"):
            # Rounding before an adapter is merged in would lose the adapter's smaller entries.
            has_adapter = int(name.split(".")[1]) >= encoder.tuning.frozen_layers
            return None if has_adapter or encoder.dtype == np.float32 else encoder.dtype
    return np.dtype(np.float32)


def _to_device(weight: np.ndarray, dtype: np.dtype | None) -> jax.Array:
    if weight.flags.c_contiguous:
        return jnp.asarray(np.asarray(weight, dtype))
    return _transposed(weight.T, weight.dtype if dtype is None else dtype)


@functools.partial(jax.jit, static_argnums=1)
def _transposed(matrix: jax.Array, dtype: np.dtype) -> jax.Array:
    """Several times faster than in NumPy."""
    return matrix.T.astype(dtype)
