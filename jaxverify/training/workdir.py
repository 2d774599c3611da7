"""A run's folder, on a file system or in Cloud Storage, held by one run at a time."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import filelock
from etils import epath

from jaxverify.errors import UserError
from jaxverify.processes import is_leader, on_leader
lazy from jaxverify.training.bucket import BucketMirror


@dataclass(frozen=True)
class Workdir:
    location: str
    folder: Path
    """Where files are read and written: for a bucket, this process's own copy."""
    mirror: BucketMirror | None = None

    def __str__(self) -> str:
        return self.location

    @property
    def checkpoints(self) -> epath.Path:
        """Orbax writes to a bucket by itself, from every process."""
        return epath.Path(self.location if self.mirror else self.folder.resolve(), "checkpoints")

    def stage(self, name: str) -> Workdir:
        return Workdir(f"{self.location}/{name}", self.folder / name, self.mirror)

    def write(self, action: Callable[[], object]) -> None:
        """The leader changes files in `folder`, and stores them, while the others wait."""

        def change_and_store() -> None:
            action()
            if self.mirror:
                self.mirror.upload()

        on_leader(change_and_store)

    def share(self, action: Callable[[], object]) -> None:
        """`write`, for files that every process goes on to read."""
        self.write(action)
        if self.mirror and not is_leader():
            self.mirror.download()


@contextlib.contextmanager
def open_workdir(location: str | Path) -> Iterator[Workdir]:
    with contextlib.ExitStack() as stack:
        if (name := str(location).rstrip("/")).startswith("gs://"):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="jaxverify-")))
            mirror = BucketMirror(name, folder)
            on_leader(lambda: stack.enter_context(mirror.locked()))
            mirror.download()
            yield Workdir(name, folder, mirror)
        elif "://" in name:
            raise UserError(f"--workdir must be a folder or a gs:// path, not {name}")
        else:
            folder = Path(location).expanduser()
            on_leader(lambda: stack.enter_context(_locked(folder)))
            yield Workdir(str(folder), folder)


def _locked(folder: Path) -> contextlib.AbstractContextManager[object]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        return filelock.FileLock(folder / ".lock").acquire(timeout=0)
    except filelock.Timeout:
        raise UserError(f"{folder} is in use by another run") from None
