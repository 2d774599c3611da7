"""Turns each epoch's examples into batches that depend on the seed and the step alone."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from jaxverify.placement import Shape


class Epochs[Item]:
    """Batches of like shape, in random order. `draw` must give as many items every time."""

    def __init__(
        self,
        draw: Callable[[np.random.RandomState], Sequence[Item]],
        shape_of: Callable[[Item], Shape],
        *,
        batch_size: int,
        seed: int,
    ) -> None:
        self._draw, self._shape_of, self._batch_size, self._seed = draw, shape_of, batch_size, seed
        self.steps_per_epoch = len(self._epoch(0))

    def batches(self, steps: range) -> Iterator[list[Item]]:
        for step in steps:
            epoch, position = divmod(step, self.steps_per_epoch)
            if step == steps.start or position == 0:
                batches = self._epoch(epoch)
            yield batches[position]

    def _epoch(self, epoch: int) -> list[list[Item]]:
        random = np.random.RandomState([self._seed, epoch])
        drawn = self._draw(random)
        items = [drawn[position] for position in random.permutation(len(drawn))]
        items.sort(key=self._shape_of, reverse=True)
        size = self._batch_size
        starts = size * random.permutation(math.ceil(len(items) / size))
        return [items[start : start + size] for start in starts]
