"""Progress messages and notices, on standard error."""

import logging
import sys

from huggingface_hub.utils import disable_progress_bars
from tqdm import tqdm


def show_progress_messages() -> None:
    """Sends our own messages to standard error, and keeps download bars out of log files."""
    logger = logging.getLogger("jaxverify")
    logger.setLevel(logging.INFO)
    logger.handlers = [_AboveProgressBars()]
    logger.propagate = False
    if not sys.stderr.isatty():
        disable_progress_bars()


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(self.format(record), file=sys.stderr)
