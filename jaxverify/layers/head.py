"""A classifier's last layers."""

import jax
from flax import nnx
from jaxtyping import Array, Float


class Head(nnx.Module):
    """Two feed-forward layers, whose logits start close to zero."""

    def __init__(self, in_features: int, hidden: int, classes: int, *, rngs: nnx.Rngs) -> None:
        self.hidden = nnx.Linear(in_features, hidden, rngs=rngs)
        self.output = nnx.Linear(hidden, classes, kernel_init=nnx.initializers.normal(), rngs=rngs)

    def __call__(self, x: Float[Array, "*batch in"]) -> Float[Array, "*batch classes"]:
        return self.output(jax.nn.gelu(self.hidden(x)))
