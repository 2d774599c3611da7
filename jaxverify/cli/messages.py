"""Progress messages and notices, on standard error."""

import logging
import sys
import threading
from collections.abc import Iterable

from huggingface_hub.utils import disable_progress_bars
from tqdm import tqdm


def show_progress_messages(*, silent: bool = False) -> None:
    """Sends our own messages to standard error, and keeps download bars out of log files."""
    logger = logging.getLogger("jaxverify")
    logger.setLevel(logging.ERROR if silent else logging.INFO)
    logger.handlers = [_AboveProgressBars()]
    logger.propagate = False
    # tqdm's own lock starts a helper process, which warns of a leak if a signal ends the command.
    tqdm.set_lock(threading.RLock())
    if silent or not sys.stderr.isatty():
        disable_progress_bars()


def progress_bar(items: Iterable[object], description: str, total: int, unit: str) -> tqdm:
    """In a log file it is redrawn rarely, and stays."""
    return tqdm(
        items,
        desc=description,
        total=total,
        unit=unit,
        disable=total == 1,
        leave=not sys.stderr.isatty(),
        mininterval=0.1 if sys.stderr.isatty() else 10,
        miniters=1,
        smoothing=0,
    )


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(self.format(record), file=sys.stderr)
