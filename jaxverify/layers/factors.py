"""Attention among the factors of a claim and its evidence (VerQCS, Eq. 2)."""

import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, ArrayLike, Bool, Float


class FactorAttention(nnx.Module):
    """Adds `softmax(F Q (F K)^T / sqrt(d)) F V`, in several heads, to each factor in `F`.

    It takes the entities of one pair, so nothing passes between the pairs of a `vmap`ped batch.
    """

    def __init__(self, features: int, heads: int = 3, *, rngs: nnx.Rngs) -> None:
        self.attention = nnx.MultiHeadAttention(
            heads, features, decode=False, keep_rngs=False, rngs=rngs
        )

    def __call__(
        self, entities: Float[Array, "entities dim"], is_factor: Bool[ArrayLike, "entities"]
    ) -> Float[Array, "entities dim"]:
        is_factor = jnp.asarray(is_factor)
        updates = self.attention(entities, mask=is_factor[None, None, :])
        return entities + jnp.where(is_factor[:, None], updates, 0)
