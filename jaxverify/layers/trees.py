"""Splits a causal graph into trees, and weighs the trees of two graphs against each other."""

import math
from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float

from jaxverify.layers.pooling import masked_softmax


class Decomposition(NamedTuple):
    """One tree per association. Row `a` is about the tree that grows from entity `a`."""

    members: Bool[ArrayLike, "trees entities"]
    """The association, and all that it reaches without passing through another."""
    nested: Bool[ArrayLike, "trees entities"]
    """The members that are other associations. Each stands for its own tree."""
    roots: Bool[ArrayLike, "trees"]
    """The trees that are nested in none: the sub-claims, or the sub-evidence."""


def decompose(
    is_association: Bool[ArrayLike, "entities"], related: Bool[ArrayLike, "heads tails"]
) -> Decomposition:
    """VerQCS's Algorithm 1, on JAX or NumPy arrays.

    An entity may be in several trees, or in none. Among associations that form a cycle, none is
    nested in a later one, so nesting always ends and every association lies under some root.

    >>> related = jnp.array([[0, 1, 0], [0, 0, 1], [0, 0, 0]], bool)
    >>> trees = decompose(jnp.array([True, True, False]), related)
    >>> trees.roots.tolist(), trees.members[0].tolist()
    ([True, False, False], [True, True, False])
    """
    heads, edges = is_association, related
    xp: Any = edges.__array_namespace__()  # type: ignore[union-attr]
    heads, places = xp.asarray(heads), xp.arange(len(xp.asarray(heads)))
    onward = _reach(xp, edges & ~heads[:, None])
    members = (_then(xp, edges, onward) | (places[:, None] == places)) & heads[:, None]
    nested = members & heads & (places[:, None] != places)
    closes_cycle = nested & _reach(xp, nested).T & (places < places[:, None])
    nested &= ~closes_cycle
    return Decomposition(members & ~closes_cycle, nested, heads & ~nested.any(0))


def _then(xp: Any, first: Any, second: Any) -> Any:
    return first.astype(xp.float32) @ second.astype(xp.float32) > 0


def _reach(xp: Any, edges: Any) -> Any:
    """Whether a path of any length, zero included, leads from each row to each column."""
    paths = edges | xp.eye(len(edges), dtype=bool)
    for _ in range(len(edges).bit_length()):
        paths = _then(xp, paths, paths)
    return paths


def root_weights(
    keys: Float[Array, "trees dim"],
    claim_roots: Bool[ArrayLike, "trees"],
    evidence_roots: Bool[ArrayLike, "trees"],
) -> Float[Array, "2 trees"]:
    """Each side's weights: the softmax of each tree's best similarity to the other side (Eq. 4).

    `keys` are the trees' embeddings after `W_sim`. A side's embedding is its weights times its
    trees' embeddings.

    >>> keys, claim = jnp.array([[1.0], [0.0], [jnp.log(3)]]), jnp.array([True, True, False])
    >>> (4 * root_weights(keys, claim, ~claim)).round().tolist()
    [[3.0, 1.0, 0.0], [0.0, 0.0, 4.0]]
    """
    sides = jnp.stack([jnp.asarray(claim_roots), jnp.asarray(evidence_roots)])
    similarity = keys @ keys.T / math.sqrt(keys.shape[-1])
    best = jnp.where(sides[::-1, None], similarity, -1e9).max(-1)
    return masked_softmax(best, sides)
