"""The systems that a config's `system` can name."""

from collections.abc import Callable
from typing import Any

from ml_collections import ConfigDict

from jaxverify.cascade.task import CascadeTask
from jaxverify.errors import UserError
from jaxverify.extraction.task import ExtractorTask
from jaxverify.prune.task import PruneTask
from jaxverify.task import Task
from jaxverify.verqcs.task import VerqcsTask

_TASKS: dict[str, Callable[[dict[str, Any]], Task]] = {
    "prune": PruneTask,
    "cascade": CascadeTask,
    "extractor": ExtractorTask,
    "verqcs": VerqcsTask,
}


def create_task(config: ConfigDict) -> Task:
    """Checks the config, and loads its data."""
    if (system := config.get("system")) not in _TASKS:
        raise UserError(f"--config.system is {system!r}; expected one of: {', '.join(_TASKS)}")
    return _TASKS[system](config.to_dict())
