"""What a system gives the training loop."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from jaxtyping import Array, Float, PRNGKeyArray

from jaxverify.experiment import Experiment
from jaxverify.metrics.tally import Tally
from jaxverify.placement import Examples

Scalars = dict[str, float]
Writer = Callable[[Path], None]


class Results(NamedTuple):
    predictions: Sequence[object]
    """One JSON value per input, in order."""
    metrics: Mapping[str, object]
    tally: Tally | None = None
    """What the metrics were counted from, for comparing runs."""


class Stage(Protocol):
    """One model's training. Models are NNX modules."""

    @property
    def config(self) -> Experiment: ...

    @property
    def digests(self) -> Mapping[str, str]:
        """SHA-256 digests of the input files."""

    @property
    def steps_per_epoch(self) -> int: ...

    def prepare(self) -> None:
        """Downloads whatever training will need."""

    def create_model(self) -> Any: ...

    def parameter_group(self, model: Any, name: str) -> str | None:
        """The learning rate's name for a weight, or None if the weight is frozen."""

    def batches(self, model: Any, steps: range) -> Iterator[Examples]:
        """The examples of these steps, which depend on the seed and the step alone.

        The iterator runs on another thread, so any work for the devices must precede it.
        """

    def loss(self, model: Any, example: Any, key: PRNGKeyArray) -> dict[str, Float[Array, ""]]:
        """One example's `loss`, and any other terms to log. Pure."""

    def validate(self, model: Any) -> Scalars | None:
        """A `score` to maximise and whatever was fitted to get it. None if nothing is held out."""

    def export(self, model: Any, validation: Scalars | None) -> Writer:
        """Finishes the model, in every process. One of them then writes it to a folder."""


class Task(Stage, Protocol):
    """A system with its data. Making one loads and checks the data."""

    def evaluate(self, folder: Path, split: str) -> Results:
        """Runs an exported model on a split. An unlabelled split gives no metrics."""


class StagedTask(Task, Protocol):
    """A task that builds on other models. Each trains first, in a folder of the workdir."""

    @property
    def earlier_stages(self) -> Mapping[str, Stage]:
        """In order, by the name of their folder."""

    def start_from(self, models: Mapping[str, Path]) -> None:
        """Takes the earlier stages' exported models."""
