"""Low-rank adapters (Hu et al. 2021, arXiv:2106.09685)."""

import copy
import functools

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jaxverify.encoders.products import matmul


class Projection(nnx.Linear):
    """A linear layer that can be given an adapter: `x W + b + (x A) B`."""

    def add_adapter(self, rank: int, rngs: nnx.Rngs | None) -> None:
        """B starts at zero, so the layer's output does not change until it is trained.

        Without `rngs` A is zero too, and only holds the place of saved weights.
        """
        shape = self.in_features, rank
        draw = nnx.initializers.he_uniform()
        initial = jnp.zeros(shape) if rngs is None else draw(rngs.params(), shape)
        self.lora_a = nnx.LoRAParam(initial)
        self.lora_b = nnx.LoRAParam(jnp.zeros((rank, self.out_features)))

    def pretrained(self, x: Float[Array, "*batch in"]) -> Float[Array, "*batch out"]:
        """The layer without its adapter."""
        product = matmul(x, self.kernel[...], self.dtype or x.dtype)
        assert self.bias is not None
        return product + self.bias[...].astype(product.dtype)

    def adapted(self, x: Float[Array, "*batch in"]) -> Float[Array, "*batch out"]:
        y = self.pretrained(x)
        if not hasattr(self, "lora_a"):
            return y
        down, up = self.lora_a[...].astype(y.dtype), self.lora_b[...].astype(y.dtype)
        return y + _widen(x @ down, up)

    def merged(self) -> Projection:
        """A copy for prediction: any adapter is in its kernel, which is ready to multiply."""
        merged, kernel = copy.copy(self), self.kernel[...]
        if hasattr(self, "lora_a"):
            kernel = _add_product(kernel, self.lora_a[...], self.lora_b[...], self.dtype)
            del merged.lora_a, merged.lora_b
        merged.kernel = nnx.Param(kernel.astype(self.dtype))
        return merged


@functools.partial(jax.jit, static_argnums=3)
def _add_product(
    kernel: Float[Array, "in out"],
    down: Float[Array, "in rank"],
    up: Float[Array, "rank out"],
    dtype: DTypeLike,
) -> Float[Array, "in out"]:
    return (kernel + down @ up).astype(dtype)


@jax.custom_vjp
def _widen(
    x: Float[Array, "*batch rank"], up: Float[Array, "rank out"]
) -> Float[Array, "*batch out"]:
    """`x @ up`, with a gradient that transposes the narrow `x` rather than the wide cotangent.

    Left to itself, XLA on a CPU does the opposite and spends a sixth of the step on it.
    """
    return x @ up


def _widen_forward(x: Array, up: Array) -> tuple[Array, tuple[Array, Array]]:
    return x @ up, (x, up)


def _widen_backward(inputs: tuple[Array, Array], cotangent: Array) -> tuple[Array, Array]:
    x, up = inputs
    transposed = jax.lax.optimization_barrier(jnp.moveaxis(x, -1, 0))
    return cotangent @ up.T, jnp.tensordot(transposed, cotangent, x.ndim - 1)


_widen.defvjp(_widen_forward, _widen_backward)
