"""Softmax attention over unpadded tokens: spelled out, or as one fused kernel."""

from collections.abc import Callable
from typing import Any, Literal

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from jaxverify.encoders.products import matmul
from jaxverify.layers.dropout import dropout

Kernel = Literal["cudnn", "xla"]
_Heads = Float[Array, "batch heads length head_dim"]
_HEADS_TIMES_LENGTH = 1024


def attend(
    scores: Float[Array, "batch heads length length"],
    values: _Heads,
    mask: Bool[Array, "batch length"],
    dropout_rate: float,
    key: PRNGKeyArray | None,
    dtype: DTypeLike,
) -> _Heads:
    scores = scores.astype(jnp.float32) + jnp.where(mask, 0.0, -1e9)[:, None, None, :]
    # The softmax's division comes after the product, where there are fewer numbers to divide.
    weights = jnp.exp(scores - jax.lax.stop_gradient(scores).max(-1, keepdims=True))
    kept = dropout(weights.astype(values.dtype), dropout_rate, key)
    return (matmul(kept, values, dtype) / weights.sum(-1, keepdims=True)).astype(values.dtype)


def by_groups_of_heads(function: Callable[..., _Heads], *arrays: Any) -> _Heads:
    """`function(*arrays)`, on a CPU for a few heads at a time. The queries come first.

    All heads' scores at once need so much memory that mapping it takes as long as the layer.
    """
    _, heads, length, _ = arrays[0].shape
    most = max(_HEADS_TIMES_LENGTH // length, 1) if jax.default_backend() == "cpu" else heads
    size = max(each for each in range(1, most + 1) if heads % each == 0)
    if size == heads:
        return function(*arrays)

    def split(x: Array) -> Array:
        return jnp.moveaxis(x.reshape(*x.shape[:-3], -1, size, *x.shape[-2:]), -4, 0)

    groups = jax.lax.map(lambda each: function(*each), jax.tree.map(split, arrays))
    return jnp.moveaxis(groups, 0, 1).reshape(arrays[0].shape)


def fused_kernel(queries: _Heads) -> Kernel | None:
    """cuDNN's flash attention, if the GPU, the precision and the shape allow it."""
    *_, length, width = queries.shape
    fits = queries.dtype == jnp.bfloat16 and length % 2 == 0 and width % 8 == 0 and width <= 128
    return "cudnn" if fits and _has_ampere_or_later() else None


def fused_attention(
    queries: _Heads, keys: _Heads, values: _Heads, mask: Bool[Array, "batch length"], kernel: Kernel
) -> _Heads:
    """Scaled dot-product attention without dropout. Padding must be on the right."""
    lengths = mask.sum(-1, dtype=jnp.int32)
    return jax.nn.dot_product_attention(
        queries.swapaxes(1, 2),
        keys.swapaxes(1, 2),
        values.swapaxes(1, 2),
        # Given lengths for the keys alone, JAX makes up the queries', which `vmap` cannot batch.
        query_seq_lengths=jnp.maximum(lengths, mask.shape[-1]),
        key_value_seq_lengths=jnp.maximum(lengths, 1),  # An empty window must stay finite.
        implementation=kernel,
    ).swapaxes(1, 2)


def _has_ampere_or_later() -> bool:
    device = jax.local_devices()[0]
    return "cuda" in device.client.platform_version and float(device.compute_capability) >= 8
