"""Builds an encoder with its pretrained weights."""

from collections.abc import MutableMapping

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.typing import DTypeLike

from jaxverify.devices import Precision, compute_dtype
from jaxverify.encoders.config import TuningConfig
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
    shared: MutableMapping[str, jax.Array] | None = None,
) -> Encoder:
    """Loads a pretrained encoder.

    Args:
        source: A folder, a hub name or `hub/name@revision`.
        tuning: Which weights will train.
        with_classifier: Also load the checkpoint's classification head, as `classifier`.
        dtype: The type to compute in.
        rngs: Initialises the adapters; needed only with LoRA.
        shared: Weights already read from this source, to use again and to add to.
    """
    if isinstance(source, str):
        source = find_encoder(source)
    config = source.config
    depth = config.num_hidden_layers - tuning.dropped_layers
    if tuning.frozen_layers > depth:
        dropped = f" and dropped_layers is {tuning.dropped_layers}" if tuning.dropped_layers else ""
        raise UserError(
            f"--config.tuning.frozen_layers is {tuning.frozen_layers}{dropped}, "
            f"but {source.name} has {config.num_hidden_layers} layers"
        )
    outline = nnx.eval_shape(
        lambda: Encoder(
            config, tuning, with_classifier=with_classifier, dtype=dtype, rngs=nnx.Rngs(0)
        )
    )
    shapes = {name: leaf.shape for name, leaf in get_parameters(outline).items()}
    weights = dict(shared or {})
    if not weights.keys() >= shapes.keys():
        stored = read_weights(source.weights, shapes, range(depth, config.num_hidden_layers))
        for name in sorted(stored.keys() - weights.keys()):
            weights[name] = jnp.asarray(np.asarray(stored.pop(name), np.float32))
    if shared is not None:
        shared.update(weights)
    encoder = with_parameters(outline, weights)
    if tuning.lora_rank:
        if rngs is None:
            raise ValueError("LoRA adapters need `rngs`")
        encoder.add_adapters(rngs)
    return encoder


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
