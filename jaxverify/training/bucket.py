"""Keeps a local copy of a workdir in Cloud Storage, where files cannot be appended to or locked."""

import contextlib
import logging
import threading
import time
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from google.api_core.exceptions import GoogleAPIError, PreconditionFailed
from google.auth.exceptions import GoogleAuthError
from google.cloud import storage

from jaxverify.errors import UserError

_RENEWAL_SECONDS, _LEASE_SECONDS = 10.0, 40.0
_NOT_DOWNLOADED = {"checkpoints", "tensorboard", ".lock", ".."}

_log = logging.getLogger(__name__)


class BucketMirror:
    def __init__(self, url: str, folder: Path) -> None:
        self._url, self._folder = url, folder
        name, _, path = url.removeprefix("gs://").partition("/")
        self._prefix = f"{path}/" if path else ""
        with self._explaining_errors():
            self._bucket = storage.Client().bucket(name)
        self._stored: dict[Path, tuple[int, int]] = {}
        self._lock_lost = False

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """The holder keeps rewriting `.lock`, so one that stays unchanged is a dead run's."""
        lock = self._bucket.blob(self._prefix + ".lock")
        with self._explaining_errors():
            if found := self._bucket.get_blob(lock.name):
                _log.info("Waiting %.0f s to see if another run has %s", _LEASE_SECONDS, self._url)
                time.sleep(_LEASE_SECONDS)
            try:
                lock.upload_from_string("", if_generation_match=found.generation if found else 0)
            except PreconditionFailed:
                raise UserError(f"{self._url} is in use by another run") from None
        released = threading.Event()
        renewal = threading.Thread(target=self._renew, args=(lock, released), daemon=True)
        renewal.start()
        try:
            yield
        finally:
            released.set()
            renewal.join()
            with contextlib.suppress(GoogleAPIError, OSError):  # Then it lapses.
                lock.delete(if_generation_match=lock.generation)

    def download(self) -> None:
        with self._explaining_errors():
            for blob in self._bucket.list_blobs(prefix=self._prefix):
                parts = PurePosixPath(blob.name.removeprefix(self._prefix).lstrip("/")).parts
                if not blob.name.endswith("/") and _NOT_DOWNLOADED.isdisjoint(parts):
                    path = self._folder.joinpath(*parts)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    blob.download_to_filename(str(path))
                    self._stored[path] = _version(path)

    def upload(self) -> None:
        """Only what has changed. A model's manifest follows the files that it vouches for."""
        if self._lock_lost:
            raise UserError(f"another run has taken over {self._url}")
        files = filter(Path.is_file, self._folder.rglob("*"))
        for path in sorted(files, key=lambda each: (each.name == "model.json", -len(each.parts))):
            if self._stored.get(path) != (version := _version(path)):
                name = self._prefix + path.relative_to(self._folder).as_posix()
                with self._explaining_errors():
                    self._bucket.blob(name).upload_from_filename(str(path))
                self._stored[path] = version

    def _renew(self, lock: storage.Blob, released: threading.Event) -> None:
        while not self._lock_lost and not released.wait(_RENEWAL_SECONDS):
            try:
                lock.upload_from_string("", if_generation_match=lock.generation)
            except PreconditionFailed:
                self._lock_lost = True
            except (GoogleAPIError, GoogleAuthError, OSError) as error:
                _log.warning("Could not renew the lock on %s: %s", self._url, error)

    @contextlib.contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (GoogleAPIError, GoogleAuthError, ValueError) as error:
            raise UserError(f"cannot use {self._url}: {error}") from None


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size
