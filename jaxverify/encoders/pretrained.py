"""Builds an encoder with its pretrained weights."""

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.typing import DTypeLike

from jaxverify.encoders.config import TuningConfig
from jaxverify.encoders.model import Encoder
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
        dtype: The type to compute in.
        rngs: Initialises the adapters; needed only with LoRA.
    """
    if isinstance(source, str):
        source = find_encoder(source)
    config = source.config
    if tuning.frozen_layers > config.num_hidden_layers:
        raise UserError(
            f"--config.tuning.frozen_layers is {tuning.frozen_layers}, "
            f"but {source.name} has {config.num_hidden_layers} layers"
        )
    outline = nnx.eval_shape(
        lambda: Encoder(
            config, tuning, with_classifier=with_classifier, dtype=dtype, rngs=nnx.Rngs(0)
        )
    )
    shapes = {name: leaf.shape for name, leaf in get_parameters(outline).items()}
    weights = read_weights(source.weights, shapes)
    encoder = with_parameters(
        outline, {name: jnp.asarray(np.asarray(each, np.float32)) for name, each in weights.items()}
    )
    if tuning.lora_rank:
        if rngs is None:
            raise ValueError("LoRA adapters need `rngs`")
        encoder.add_adapters(rngs)
    return encoder
