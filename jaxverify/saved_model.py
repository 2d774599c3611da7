"""The exported model: a folder of JSON and safetensors, which never holds code."""

import collections
import dataclasses
import weakref
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import msgspec
import safetensors.numpy
from flax import nnx
from jax.typing import DTypeLike

from jaxverify.encoders import Encoder, EncoderConfig, TuningConfig
from jaxverify.encoders.pretrained import encoder_outline, read_encoder
from jaxverify.encoders.source import EncoderSource, find_encoder
from jaxverify.encoders.tokenizer import Tokenizer, load_tokenizer
from jaxverify.errors import UserError
from jaxverify.files import atomic_folder, file_digest, write_json
from jaxverify.parameters import Parameters, trained_parameters, with_parameters

FORMAT_VERSION = 1
SHIPPED_EXPLAINER = Path(__file__).parent / "models" / "explainer"
_MANIFEST = "model.json"
_WEIGHTS = "weights.safetensors"

# By digest. Models over one encoder hold a single copy of it, for as long as any of them lives.
_PRETRAINED: dict[str, weakref.WeakValueDictionary[Hashable, jax.Array]] = collections.defaultdict(
    weakref.WeakValueDictionary
)


@dataclass(frozen=True)
class SavedEncoder:
    """The pretrained encoder that training started from."""

    name: str
    sha256: str
    config: EncoderConfig
    tuning: TuningConfig

    @classmethod
    def of(cls, source: EncoderSource, encoder: Encoder) -> SavedEncoder:
        return cls(source.name, source.digest, encoder.config, encoder.tuning)


@dataclass(frozen=True)
class Manifest:
    system: str
    encoder: SavedEncoder
    labels: tuple[str, ...]
    thresholds: dict[str, float]
    config: dict[str, Any]
    """The system's own settings."""


def save_model(folder: Path, manifest: Manifest, trained: Parameters, tokenizer: Tokenizer) -> None:
    """Replaces `folder` atomically. An encoder with frozen weights is named rather than copied."""
    with atomic_folder(folder) as draft:
        (draft / _WEIGHTS).write_bytes(safetensors.numpy.save(jax.device_get(trained)))
        if manifest.encoder.tuning.trains_everything:
            tokenizer.backend.save(str(draft / "tokenizer.json"))
        header = {"format_version": FORMAT_VERSION, "weights_sha256": file_digest(draft / _WEIGHTS)}
        write_json(draft / _MANIFEST, header | dataclasses.asdict(manifest))


class SavedModel:
    """An exported model's folder, checked on opening."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not (folder / _MANIFEST).is_file():
            raise UserError(f"{folder} holds no exported model: it has no {_MANIFEST}")
        try:
            fields = msgspec.json.decode((folder / _MANIFEST).read_bytes(), type=dict)
            if msgspec.convert(fields.get("format_version"), int) > FORMAT_VERSION:
                raise UserError(
                    f"{folder} has format version {fields['format_version']}, and this release "
                    f"reads up to {FORMAT_VERSION}. Upgrade jaxverify."
                )
            self.manifest = msgspec.convert(fields, Manifest)
        except msgspec.DecodeError as error:
            raise UserError(f"{folder / _MANIFEST} is damaged: {error}") from None
        if file_digest(folder / _WEIGHTS) != fields.get("weights_sha256"):
            raise UserError(f"{folder / _WEIGHTS} is damaged: its digest is not the recorded one")

    @property
    def digest(self) -> str:
        """Covers the weights too, since the manifest holds their digest."""
        return file_digest(self.folder / _MANIFEST)

    def base_encoder(
        self, *, with_classifier: bool, dtype: DTypeLike, location: str | None = None
    ) -> tuple[Encoder, Tokenizer]:
        """The encoder less its trained weights. `location` says where it has moved to."""
        saved = self.manifest.encoder
        options: Mapping[str, Any] = {"with_classifier": with_classifier, "dtype": dtype}
        if saved.tuning.trains_everything:
            outline = encoder_outline(saved.config, saved.tuning, **options)
            return outline, load_tokenizer(self.folder)
        source = self._same_encoder(find_encoder(location or saved.name))
        encoder = read_encoder(source, saved.tuning, **options, shared=_PRETRAINED[saved.sha256])
        encoder.add_adapters(None)
        return encoder, load_tokenizer(source.folder)

    def require_system(self, system: str) -> None:
        if self.manifest.system != system:
            raise UserError(f"{self.folder} holds a {self.manifest.system!r} model, not {system!r}")

    def restore[Module: nnx.Module](
        self, create: Callable[..., Module], encoder: Encoder, *settings: object
    ) -> Module:
        """`create(encoder, *settings, rngs)` with the trained weights. It draws none of its own."""
        model: Any = nnx.eval_shape(lambda base: create(base, *settings, rngs=nnx.Rngs(0)), encoder)
        model.encoder = encoder
        return with_parameters(model, self.weights(trained_parameters(model)))

    def weights(self, expected: Parameters) -> Parameters:
        """The trained weights, which must be shaped like `expected`."""
        weights = safetensors.numpy.load_file(self.folder / _WEIGHTS)
        if _shapes(weights) != _shapes(expected):
            raise UserError(f"{self.folder} is damaged: its weights do not fit its {_MANIFEST}")
        return jax.tree.map(jnp.asarray, weights)

    def parse[Settings](self, fields: object, schema: type[Settings]) -> Settings:
        """Checks a part of the manifest against its schema."""
        try:
            return msgspec.convert(fields, schema)
        except msgspec.ValidationError as error:
            raise UserError(f"{self.folder / _MANIFEST} is damaged: {error}") from None

    def _same_encoder(self, source: EncoderSource) -> EncoderSource:
        if source.digest != self.manifest.encoder.sha256:
            raise UserError(
                f"{source.name} does not have the weights that {self.folder} was trained on, "
                f"which were those of {self.manifest.encoder.name}"
            )
        return source


def _shapes(weights: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
    return {name: each.shape for name, each in weights.items()}
