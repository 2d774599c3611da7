"""Keeps the output of an encoder's frozen layers on disk, so that it is computed once."""

import hashlib
import itertools
import logging
import shutil
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from jaxverify.encoders.layerwise import States, in_chunks, lower_states
from jaxverify.encoders.model import Encoder
from jaxverify.encoders.tokenizer import Window
from jaxverify.errors import UserError
from jaxverify.files import atomic_file, cache_folder
from jaxverify.processes import in_any_process

_FORMAT_VERSION = 1

_log = logging.getLogger(__name__)


class FrozenStateCache:
    """One float16 file per window, named by a digest of everything that decides its content.

    Runs share files whenever the weights, the depth, the precision and the tokens agree.
    """

    def __init__(self, encoder: Encoder, weights_digest: str) -> None:
        self._width = encoder.config.hidden_size
        depth = encoder.tuning.frozen_layers
        identity = f"{_FORMAT_VERSION} {weights_digest} {encoder.config} {depth} {encoder.dtype}"
        self._folder = cache_folder() / "states" / _digest(identity.encode())

    def fill(
        self, encoder: Encoder, windows: Iterable[Window], micro_batch_tokens: int | None
    ) -> None:
        """Computes the windows that are not yet on every process's disk."""
        wanted = {self._path(each): each for each in windows}
        is_missing = in_any_process(np.array([not path.exists() for path in wanted]))
        if not (paths := list(itertools.compress(wanted, is_missing))):
            return
        pending = [wanted[path] for path in paths]
        gigabytes = sum(len(each.ids) for each in pending) * self._width * 2 / 1e9
        self._folder.mkdir(parents=True, exist_ok=True)
        if gigabytes > (free := shutil.disk_usage(self._folder).free / 1e9):
            raise UserError(
                f"the frozen layers' output needs {gigabytes:.1f} GB, and {self._folder} has "
                f"{free:.1f} GB free. Set JAXVERIFY_CACHE to a folder with more room."
            )
        _log.info("Caching %d windows (%.0f MB) in %s", len(paths), gigabytes * 1000, self._folder)
        for chunk in in_chunks(pending, lambda window: [window], "Frozen layers"):
            found = lower_states(encoder, [pending[each] for each in chunk], micro_batch_tokens)
            for position, states in zip(chunk, found, strict=True):
                if not paths[position].exists():
                    with atomic_file(paths[position]) as file:
                        np.save(file, states.astype(np.float16))

    def read(self, windows: Iterable[Window]) -> list[States]:
        return [np.load(self._path(each), allow_pickle=False) for each in windows]

    def _path(self, window: Window) -> Path:
        return self._folder / f"{_digest(window.ids.tobytes() + window.type_ids.tobytes())}.npy"


def frozen_state_cache(encoder: Encoder, weights_digest: str) -> FrozenStateCache | None:
    """None if no layer is frozen."""
    return FrozenStateCache(encoder, weights_digest) if encoder.tuning.frozen_layers else None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
