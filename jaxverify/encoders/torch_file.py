"""Reads both of PyTorch's checkpoint formats, without PyTorch and without running their code."""

import collections
import pickle
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any

import ml_dtypes
import numpy as np

_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_STORAGE_TYPES: dict[str, Any] = {
    "DoubleStorage": np.float64,
    "FloatStorage": np.float32,
    "HalfStorage": np.float16,
    "BFloat16Storage": ml_dtypes.bfloat16,
    "LongStorage": np.int64,
    "IntStorage": np.int32,
    "ByteStorage": np.uint8,
    "BoolStorage": np.bool_,
}

_StorageReader = Callable[[str, np.dtype, int], np.ndarray]


def read_torch_file(path: Path) -> dict[str, np.ndarray]:
    """Reads a state dict written by `torch.save`. Raises an exception on anything else."""
    with path.open("rb") as file:
        is_zip = file.read(2) == b"PK"
        file.seek(0)
        tensors = _read_zip(file) if is_zip else _read_legacy(file, path.stat().st_size)
    if not isinstance(tensors, dict) or not all(
        isinstance(name, str) and isinstance(tensor, np.ndarray) for name, tensor in tensors.items()
    ):
        raise ValueError("it is not a state dict of named tensors")
    return dict(tensors)


def _read_zip(file: IO[bytes]) -> object:
    with zipfile.ZipFile(file) as archive:
        (index,) = (name for name in archive.namelist() if name.endswith("/data.pkl"))
        root = index.removesuffix(".pkl")

        def read_storage(key: str, dtype: np.dtype, count: int) -> np.ndarray:
            with archive.open(f"{root}/{key}") as member:
                return np.frombuffer(member.read(count * dtype.itemsize), dtype, count)

        with archive.open(index) as member:
            return _TensorUnpickler(member, read_storage).load()


def _read_legacy(file: Any, file_size: int) -> object:
    """Five pickles (magic, version, platform, tensors, storage order), then the raw storages."""
    storages: dict[str, np.ndarray] = {}

    def reserve_storage(key: str, dtype: np.dtype, count: int) -> np.ndarray:
        if count * dtype.itemsize > file_size:
            raise ValueError("a tensor is larger than the file")
        storages[key] = np.empty(count, dtype)
        return storages[key]

    def next_pickle() -> Any:
        return _TensorUnpickler(file, reserve_storage).load()

    if next_pickle() != _LEGACY_MAGIC:
        raise ValueError("it is not a PyTorch checkpoint")
    _version, _platform, tensors, order = (next_pickle() for _ in range(4))
    for key in order:
        storage = storages.pop(key)
        count = int.from_bytes(file.read(8), "little")
        if count != storage.size or file.readinto(storage.view(np.uint8)) != storage.nbytes:
            raise ValueError("the file is cut short")
    if storages:
        raise ValueError("a tensor has no data")
    return tensors


def _view(
    storage: np.ndarray, offset: int, shape: Sequence[int], strides: Sequence[int], *_: object
) -> np.ndarray:
    """A tensor as a view of its storage. NumPy checks that it stays within bounds."""
    size = storage.itemsize
    byte_strides = [stride * size for stride in strides]
    return np.ndarray(shape, storage.dtype, storage.view(np.uint8), offset * size, byte_strides)


class _TensorUnpickler(pickle.Unpickler):
    """Resolves the few names that a state dict needs to harmless stand-ins, and no others."""

    def __init__(self, file: IO[bytes], read_storage: _StorageReader) -> None:
        super().__init__(file)
        self._read_storage = read_storage
        self._storages: dict[str, np.ndarray] = {}

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return collections.OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda *arguments: _view(*arguments)
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch" | "torch.cuda", _ if name in _STORAGE_TYPES:
                return name
        raise pickle.UnpicklingError(f"it holds code ({module + '.' + name!r}), not only tensors")

    def persistent_load(self, pid: Any) -> np.ndarray:
        _, storage_type, key, _device, count, *legacy_view = pid
        if any(legacy_view):
            raise pickle.UnpicklingError("storage views from before PyTorch 0.4 are not supported")
        if key not in self._storages:
            dtype = np.dtype(_STORAGE_TYPES[storage_type])
            self._storages[key] = self._read_storage(key, dtype, count)
        return self._storages[key]
