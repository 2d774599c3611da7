"""Finds a pretrained encoder's files, in a folder or on the Hugging Face hub."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub

from jaxverify.encoders.config import EncoderConfig, read_encoder_config
from jaxverify.errors import UserError
from jaxverify.files import file_digest

_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
_TEXT_FILES = [
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.txt",
    "vocab.json",
    "merges.txt",
    "spm.model",
]
_ADVICE = (
    "Training also takes --config.encoder=FOLDER, a local copy with config.json, "
    f"the tokenizer's files and {' or '.join(_WEIGHT_FILES)}."
)


@dataclass(frozen=True)
class EncoderSource:
    name: str
    """Finds these same files again: an absolute folder, or `hub/name@commit`."""
    weights: Path
    config: EncoderConfig

    @property
    def folder(self) -> Path:
        return self.weights.parent

    @functools.cached_property
    def digest(self) -> str:
        return file_digest(self.weights)

    def require_tokens(self, count: int, key: str) -> None:
        """Refuses the config's `key` if it asks for longer input than the encoder reads."""
        if (limit := self.config.max_tokens) and count > limit:
            raise UserError(
                f"{self.name} reads {limit} tokens at most; pass --config.{key}={limit}"
            )


def find_encoder(name: str) -> EncoderSource:
    """Resolves a folder, a hub name or `hub/name@revision`, downloading what is not cached."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        folder = folder.resolve()
        name = str(folder)
    else:
        repository, _, revision = name.partition("@")
        folder = _download(repository, revision or None)
        name = f"{repository}@{folder.name}"
    weights = [folder / each for each in _WEIGHT_FILES if (folder / each).is_file()]
    if not weights or not (folder / "config.json").is_file():
        raise UserError(f"{name} has no {'config.json' if weights else 'weights'}. {_ADVICE}")
    return EncoderSource(name, weights[0], read_encoder_config(folder / "config.json"))


def _download(repository: str, revision: str | None) -> Path:
    """Fetches the PyTorch file only when there is no safetensors one."""
    if cached := _cached_commit(repository, revision):
        return cached
    for weights in _WEIGHT_FILES:
        try:
            snapshot = huggingface_hub.snapshot_download(
                repository, revision=revision, allow_patterns=[*_TEXT_FILES, weights]
            )
        except Exception as error:  # The hub client passes on its HTTP library's own errors.
            cause = str(error).strip().partition("\n")[0]
            raise UserError(
                f"the encoder {repository!r} is not a folder and could not be downloaded: "
                f"{cause}\nIts first use needs a connection to the Hugging Face hub. {_ADVICE}"
            ) from None
        if (Path(snapshot) / weights).is_file():
            break
    return Path(snapshot)


def _cached_commit(repository: str, revision: str | None) -> Path | None:
    """A commit never changes, so a complete copy of one needs no word from the hub."""
    if not re.fullmatch("[0-9a-f]{40}", revision or ""):
        return None
    for name in ("config.json", "tokenizer.json", _WEIGHT_FILES[0]):
        path = huggingface_hub.try_to_load_from_cache(repository, name, revision=revision)
        if not isinstance(path, str):
            return None
    return Path(str(path)).parent


def local_copy(name: str) -> str | None:
    """`name` if it is a folder, to be used in place of the encoder that a saved model names."""
    return name if Path(name).expanduser().is_dir() else None
