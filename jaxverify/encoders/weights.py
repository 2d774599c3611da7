"""Maps a Hugging Face checkpoint's tensors onto the Flax encoder's weights."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
import safetensors

from jaxverify.encoders.torch_file import read_torch_file
from jaxverify.errors import UserError

_LAYER = r"encoder\.layer\.(\d+)\."

# A checkpoint's module, less its family prefix -> our module.
_MODULES = {
    r"embeddings\.word_embeddings": "embeddings.words",
    r"embeddings\.position_embeddings": "embeddings.positions",
    r"embeddings\.token_type_embeddings": "embeddings.types",
    r"embeddings\.LayerNorm": "embeddings.norm",
    r"encoder\.rel_embeddings": "embeddings.distances",
    r"encoder\.LayerNorm": "embeddings.distance_norm",
    _LAYER + r"attention\.self\.(query|key|value)(?:_proj)?": r"layers.\1.\2",
    _LAYER + r"attention\.output\.dense": r"layers.\1.attention_output",
    _LAYER + r"attention\.output\.LayerNorm": r"layers.\1.attention_norm",
    _LAYER + r"intermediate\.dense": r"layers.\1.expand",
    _LAYER + r"output\.dense": r"layers.\1.contract",
    _LAYER + r"output\.LayerNorm": r"layers.\1.output_norm",
    # RoBERTa's classifier ignores any pooler, so `classifier.dense` is read last and wins.
    r"pooler\.dense|classifier\.dense": "classifier.hidden",
    r"classifier|classifier\.out_proj": "classifier.output",
}
_PRETRAINING_ONLY = re.compile(
    r"(cls|lm_head|lm_predictions|mask_predictions)\..*|embeddings\.(position|token_type)_ids"
)
# Known weights that an encoder may have no use for: DeBERTa-v3 checkpoints keep an absolute
# position table from pretraining, and the classification head is optional.
_OPTIONAL = ("embeddings.positions.", "classifier.")


def read_weights(
    path: Path, shapes: Mapping[str, tuple[int, ...]], dropped_layers: Iterable[int] = ()
) -> Iterator[tuple[str, np.ndarray]]:
    """Exactly the weights in `shapes`, by our dotted names, in Flax's layout, one at a time."""
    stored, read = _open_tensors(path)
    optional = (*_OPTIONAL, *(f"layers.{each}." for each in dropped_layers))
    weights, unknown = {}, []
    for name in sorted(stored, key=lambda name: name.startswith("classifier.")):
        bare = re.sub(r"^(bert|roberta|deberta)\.", "", name)
        if _PRETRAINING_ONLY.fullmatch(bare):
            continue
        ours = _rename(bare)
        if ours in shapes:
            weights[ours] = name
        elif not ours.startswith(optional):
            unknown.append(name)

    missing = [name for name in shapes if name not in weights]
    for problem, names in (("unknown", unknown), ("missing", missing)):
        if names:
            more = f" and {len(names) - 3} more" if len(names) > 3 else ""
            raise UserError(f"{path}: {problem} weights: {', '.join(map(repr, names[:3]))}{more}")
    for ours, name in weights.items():
        tensor = read(name)
        weight = tensor.T if ours.endswith(".kernel") else tensor
        if weight.shape != shapes[ours]:
            raise UserError(
                f"{path}: {name!r} has shape {tensor.shape}, which does not fit config.json"
            )
        yield ours, weight


def _open_tensors(path: Path) -> tuple[list[str], Callable[[str], np.ndarray]]:
    try:
        if path.suffix == ".safetensors":
            file = safetensors.safe_open(path, "numpy")
            return file.keys(), file.get_tensor
        tensors = read_torch_file(path)
        return list(tensors), tensors.pop
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise UserError(f"{path} cannot be read: {error}") from None


def _rename(name: str) -> str:
    """Our name for a checkpoint tensor, or "" if it has none."""
    module, _, leaf = name.rpartition(".")
    for pattern, replacement in _MODULES.items():
        if match := re.fullmatch(pattern, module):
            ours = match.expand(replacement)
            if leaf in ("bias", "beta"):
                return f"{ours}.bias"
            if leaf in ("weight", "gamma"):
                if ours.endswith("norm"):
                    return f"{ours}.scale"
                return f"{ours}.embedding" if ours.startswith("embeddings.") else f"{ours}.kernel"
    return ""
