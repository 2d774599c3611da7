"""An encoder's tokenizer, and its way of joining two texts."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tokenizers
from jaxtyping import Int
lazy import transformers

from jaxverify.encoders.model import Tokens
from jaxverify.errors import UserError


class Window(NamedTuple):
    """One unpadded encoder input."""

    ids: Int[np.ndarray, "length"]
    type_ids: Int[np.ndarray, "length"]


class Located(NamedTuple):
    """A text's tokens, with the characters that each one covers, less any white space."""

    ids: Sequence[int]
    starts: Int[np.ndarray, "tokens"]
    ends: Int[np.ndarray, "tokens"]

    def covering(self, start: int, end: int) -> tuple[int, int]:
        """The range of tokens that overlap these characters. It is empty if none does."""
        inside = np.flatnonzero(
            (self.ends > start) & (self.starts < end) & (self.starts < self.ends)
        )
        return (int(inside[0]), int(inside[-1]) + 1) if len(inside) else (0, 0)


def pad_windows(windows: Sequence[Window], rows: int, length: int) -> Tokens:
    ids, type_ids = np.zeros((2, rows, length), np.int32)
    mask = np.zeros((rows, length), bool)
    for row, window in enumerate(windows):
        used = len(window.ids)
        ids[row, :used], type_ids[row, :used], mask[row, :used] = window.ids, window.type_ids, True
    return Tokens(ids, type_ids, mask)


class Tokenizer:
    """Never truncates, and reads a special token's name in a text as ordinary text."""

    def __init__(self, backend: tokenizers.Tokenizer) -> None:
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = True
        self.backend = backend

        # Each family has its own special tokens around a pair; read them off a sample pair.
        sample = backend.encode("a", "a")
        first, second = (np.flatnonzero(np.array(sample.sequence_ids) == side) for side in (0, 1))
        self._opening = sample.ids[: first[0]]
        self._separator = sample.ids[first[-1] + 1 : second[0]]
        self._closing = sample.ids[second[-1] + 1 :]
        self._second_type = sample.type_ids[second[0]]
        self._single_closing = backend.encode("a").ids[len(self._opening) + len(first) :]
        self.special_count = len(self._opening) + len(self._separator) + len(self._closing)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's ids as they would be in running text, without special tokens."""
        return [each.ids for each in self._encodings(texts)]

    def locate(self, text: str) -> Located:
        """The ids that `encode` gives, and where they are in `text`."""
        (encoding,) = self._encodings([text])
        shift = len(text) - len(text.lstrip()) - 1
        starts, ends = (np.array(encoding.offsets, np.int64).reshape(-1, 2) + shift).clip(0).T
        for position, (start, end) in enumerate(zip(starts, ends, strict=True)):
            starts[position] = end - len(text[start:end].lstrip())
        return Located(encoding.ids, starts, ends)

    def claim_ids(self, claim: str, window_tokens: int) -> Sequence[int]:
        """Every window repeats the claim, so it may fill half of one at most."""
        (ids,) = self.encode((claim,))
        if len(ids) > (limit := window_tokens // 2):
            raise UserError(
                f"the claim that starts {claim[:40]!r} has {len(ids)} tokens; the limit is {limit}"
            )
        return ids

    def join(self, first: Sequence[int], second: Sequence[int]) -> tuple[Window, int, int]:
        """The pair as one input, and where each of the two starts in it."""
        head = [*self._opening, *first, *self._separator]
        ids = np.array([*head, *second, *self._closing], np.int32)
        type_ids = np.where(np.arange(len(ids)) < len(head), 0, self._second_type).astype(np.int32)
        return Window(ids, type_ids), len(self._opening), len(head)

    def wrap(self, ids: Sequence[int]) -> tuple[Window, int]:
        """One text as an input, and where it starts in it."""
        wrapped = np.array([*self._opening, *ids, *self._single_closing], np.int32)
        return Window(wrapped, np.zeros_like(wrapped)), len(self._opening)

    def _encodings(self, texts: Sequence[str]) -> list[tokenizers.Encoding]:
        spaced = [f" {text.strip()}".rstrip() for text in texts]
        return self.backend.encode_batch(spaced, add_special_tokens=False)


def load_tokenizer(folder: Path) -> Tokenizer:
    """Reads `tokenizer.json`, or has transformers convert the older vocabulary files."""
    if not any(
        (folder / name).is_file()
        for name in ("tokenizer.json", "vocab.txt", "vocab.json", "spm.model")
    ):
        raise UserError(f"{folder} has no tokenizer.json, vocab.txt, vocab.json or spm.model")
    try:
        if (folder / "tokenizer.json").is_file():
            return Tokenizer(tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json")))
        converted = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        return Tokenizer(converted.backend_tokenizer)
    except Exception as error:  # `tokenizers` raises plain Exceptions.
        raise UserError(f"the tokenizer in {folder} cannot be read: {error}") from None
