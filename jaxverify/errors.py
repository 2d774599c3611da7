"""The one kind of error that commands report without a traceback."""

import contextlib
import os
import sys
from collections.abc import Iterator


class UserError(Exception):
    """A problem that the user can fix. Its message names the cause and stands on its own."""


@contextlib.contextmanager
def errors_from(origin: str | None) -> Iterator[None]:
    """Starts the message of any `UserError` with the place in the input that caused it."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{origin}: {error}") from None


@contextlib.contextmanager
def exit_on_user_error() -> Iterator[None]:
    """Turns bad input, file system errors and Ctrl-C into one message and a non-zero exit."""
    try:
        yield
    except BrokenPipeError:  # The reader has had enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)
