"""Opens a user's file, gzipped or not, and holds the limits on what is read from it."""

import contextlib
import functools
import gzip
import io
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

lazy import chardet

from jaxverify.errors import UserError

MAX_RECORD_CHARACTERS = 2_000_000
"""For one document, and so for one line or cell. A 30-page paper has about 100,000."""

_MAX_EXPANSION, _FREE_EXPANSION = 100, 2**25
_HEAD_BYTES = 2**22
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


@dataclass(frozen=True)
class InputFile:
    path: Path
    stream: IO[bytes]
    head: bytes
    """The first few megabytes, by which the format is told."""

    @functools.cached_property
    def encoding(self) -> str:
        guess = chardet.detect(
            self.head,
            include_encodings=_ENCODINGS,
            no_match_encoding="utf-8",
            max_bytes=_HEAD_BYTES,
        )
        return guess["encoding"] or "utf-8"

    @functools.cached_property
    def opening(self) -> str:
        """The start of the text, with every line end as a newline."""
        return "\n".join(self.head[: 2**16].decode(self.encoding, "replace").splitlines()).lstrip()

    @contextlib.contextmanager
    def text(self) -> Iterator[IO[str]]:
        """From the start of the file. Whatever ended a line, a newline does now."""
        self.stream.seek(0)
        text = io.TextIOWrapper(self.stream, self.encoding, "surrogateescape")
        try:
            yield text
        finally:
            if not text.closed:
                text.detach()

    def lines(self) -> Iterator[str]:
        with self.text() as text:
            read = functools.partial(text.readline, MAX_RECORD_CHARACTERS + 1)
            for number, line in enumerate(iter(read, ""), start=1):
                if len(line) > MAX_RECORD_CHARACTERS:
                    raise too_long(self.origin(number))
                if "\0" in line or not _is_text(line):
                    raise UserError(f"{self.origin(number)}: not UTF-8 text; save it as UTF-8")
                # Files that were joined end to end keep their byte-order marks.
                yield line.lstrip("\ufeff")

    def origin(self, line: int) -> str:
        return f"{self.path}, line {line}"


@contextlib.contextmanager
def open_input(path: Path) -> Iterator[InputFile]:
    with path.open("rb") as file:
        stream: IO[bytes] = file if file.seekable() else io.BytesIO(file.read())
        try:
            if _peek(stream, 2) == b"\x1f\x8b":
                stream = io.BufferedReader(_Gunzip(path, stream))
            yield InputFile(path, stream, _peek(stream, _HEAD_BYTES))
        except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeDecodeError) as error:
            raise UserError(f"{path} is damaged or cut short: {error}") from None


def check_expansion(path: Path, packed: int, unpacked: int) -> None:
    """Real exports grow about tenfold when they are unpacked."""
    if unpacked > max(_MAX_EXPANSION * packed, _FREE_EXPANSION):
        raise UserError(
            f"{path} unpacks to over {_MAX_EXPANSION} times its size, which is the limit"
        )


def too_long(origin: object) -> UserError:
    return UserError(f"{origin}: over the limit of {MAX_RECORD_CHARACTERS:,} characters a record")


class _Gunzip(gzip.GzipFile):
    def __init__(self, path: Path, packed: IO[bytes]) -> None:
        super().__init__(fileobj=packed, mode="rb")
        self._path, self._packed = path, packed

    def readinto(self, buffer: "memoryview") -> int:  # type: ignore[override]
        count = super().readinto(buffer)
        check_expansion(self._path, self._packed.tell(), self.tell())
        return count


def _peek(stream: IO[bytes], count: int) -> bytes:
    head = stream.read(count)
    stream.seek(0)
    return head


def _is_text(line: str) -> bool:
    try:
        line.encode()
    except UnicodeEncodeError:
        return False
    return True
