"""Matrix products in the encoder's precision."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike
from jaxtyping import Array, Float


def state_dtype(dtype: DTypeLike) -> np.dtype:
    """The type of all that is not a product's operand.

    A CPU's only bfloat16 arithmetic is a product with float32 sums. Asking XLA for a bfloat16
    result there makes the product three times as slow.
    """
    return jnp.dtype(jnp.float32 if jax.default_backend() == "cpu" else dtype)


def matmul(
    left: Float[Array, "... rows inner"], right: Float[Array, "... inner columns"], dtype: DTypeLike
) -> Float[Array, "... rows columns"]:
    """`left @ right`, with the operands rounded to `dtype` and the result in its `state_dtype`."""
    result = state_dtype(dtype)
    return jnp.matmul(left.astype(dtype), right.astype(dtype), preferred_element_type=result)
