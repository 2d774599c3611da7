"""A module's weights as a flat dictionary with dotted names, such as `layers.0.query.kernel`."""

from collections.abc import Mapping
from typing import Any

import jax
from flax import nnx

Parameters = dict[str, jax.Array]


def get_parameters(module: nnx.Module) -> Parameters:
    leaves = jax.tree.leaves_with_path(module)
    return {_name(path): leaf for path, leaf in leaves}


def with_parameters[Module: nnx.Module](
    module: Module, parameters: Mapping[str, jax.Array]
) -> Module:
    """A copy of `module` with the named weights replaced. Pure, so it can be differentiated."""
    return jax.tree.map_with_path(lambda path, leaf: parameters.get(_name(path), leaf), module)


def _name(path: jax.tree_util.KeyPath) -> str:
    # The last key leads from an `nnx.Param` to its array.
    return jax.tree_util.keystr(path[:-1], simple=True, separator=".")


def trained_parameters(model: Any) -> Parameters:
    """The weights to which `model.parameter_group` gives a learning rate."""
    return {
        name: each for name, each in get_parameters(model).items() if model.parameter_group(name)
    }
