"""Runs a model on many items: first its encoder, and then its head on the states."""

import copy
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from jaxtyping import PyTree

from jaxverify.devices import map_examples
from jaxverify.encoders.cache import FrozenStateCache
from jaxverify.encoders.layerwise import in_chunks, lower_states, pad_states, upper_states
from jaxverify.encoders.tokenizer import Window
from jaxverify.placement import Shape


def predict[Item](
    model: Any,
    items: Sequence[Item],
    *,
    windows_of: Callable[[Item], Sequence[Window]],
    shape_of: Callable[[Item], Shape],
    to_inputs: Callable[[Item, Shape], Any],
    cache: FrozenStateCache | None = None,
    micro_batch_tokens: int | None,
    description: str,
) -> list[PyTree]:
    """`model(to_inputs(item, shape))` for each item, in order.

    The inputs have `frozen_states` and `last_states`, which are filled in here. Only the head is
    padded to `shape_of`, so a few large shapes cost less than many close ones take to compile.
    """
    encoder = model.encoder
    outputs: dict[int, PyTree] = {}
    if cache:
        cache.fill(encoder, itertools.chain(*map(windows_of, items)), micro_batch_tokens)

    def example(encoded: tuple[Item, Any, Any], shape: Shape) -> Any:
        item, lower, last = encoded
        states = pad_states(lower, shape), pad_states(last, shape)
        return to_inputs(item, shape)._replace(frozen_states=states[0], last_states=states[1])

    for chunk in in_chunks(items, windows_of, description):
        owned = [windows_of(items[position]) for position in chunk]
        windows = list(itertools.chain(*owned))
        lower = cache.read(windows) if cache else lower_states(encoder, windows, micro_batch_tokens)
        last = upper_states(encoder, lower, micro_batch_tokens)
        ends = itertools.pairwise(itertools.accumulate(map(len, owned), initial=0))
        encoded = [
            (items[position], lower[start:end], last[start:end])
            for position, (start, end) in zip(chunk, ends, strict=True)
        ]
        found = map_examples(
            _call,
            without_layers(model),
            encoded,
            shape_of=lambda each: shape_of(each[0]),
            to_example=example,
            micro_batch_tokens=None,
        )
        outputs.update(zip(chunk, found, strict=True))
    return [outputs[position] for position in range(len(items))]


def without_layers(model: Any) -> Any:
    """All that a head reads. Passing the layers' weights to each call would take longer than it."""
    head = copy.copy(model)
    head.encoder = copy.copy(model.encoder)
    del head.encoder.layers, head.encoder.embeddings
    return head


def _call(model: Any, inputs: Any) -> PyTree:
    return model(inputs)
