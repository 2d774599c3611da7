"""An encoder's architecture, and which part of it trains."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from jaxverify.errors import UserError


@dataclass(frozen=True)
class EncoderConfig:
    """The fields of a Hugging Face `config.json` that decide the computation."""

    vocab_size: int
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    intermediate_size: int
    model_type: Literal["bert", "roberta", "deberta-v2"] = "bert"
    hidden_act: Literal["gelu"] = "gelu"
    position_embedding_type: Literal["absolute"] = "absolute"
    is_decoder: Literal[False] = False
    max_position_embeddings: int = 512
    type_vocab_size: int = 2
    layer_norm_eps: float = 1e-12
    pad_token_id: int = 0
    position_buckets: int = 0
    max_relative_positions: int = -1
    labels: tuple[str, ...] = ()
    """The classes of the checkpoint's classification head, in its order."""

    @property
    def relative_attention(self) -> bool:
        return self.model_type == "deberta-v2"

    @property
    def first_position(self) -> int:
        """RoBERTa counts positions from just after its padding id."""
        return self.pad_token_id + 1 if self.model_type == "roberta" else 0

    @property
    def max_tokens(self) -> int | None:
        """The longest input. Relative positions set no limit."""
        if self.relative_attention:
            return None
        return self.max_position_embeddings - self.first_position


@dataclass(frozen=True)
class TuningConfig:
    """Which encoder weights train. The defaults mean full fine-tuning."""

    frozen_layers: Annotated[int, Meta(ge=0)] = 0
    """The lower layers that stay fixed, along with the embeddings."""
    lora_rank: Annotated[int, Meta(ge=0)] = 0
    """Above 0, the other layers train low-rank adapters instead of their own weights."""
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.1
    attention_dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.1
    dropped_layers: Annotated[int, Meta(ge=0)] = 0
    """The top layers that are left out."""

    @property
    def trains_everything(self) -> bool:
        return not self.frozen_layers and not self.lora_rank


# The `deberta-v2` model type covers several architectures; these settings select v3's.
_DEBERTA_V3 = {
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "norm_rel_ebd": "layer_norm",
}
_FAMILY_DEFAULTS: dict[str, dict[str, object]] = {
    "roberta": {"pad_token_id": 1},
    "deberta-v2": {"layer_norm_eps": 1e-7, "type_vocab_size": 0},
}


def read_encoder_config(path: Path) -> EncoderConfig:
    """Reads `config.json`, refusing any architecture that would be computed wrongly."""
    try:
        fields = msgspec.convert(json.loads(path.read_bytes()), dict[str, object])
        names = msgspec.convert(fields.get("id2label", {}), dict[int, str], str_keys=True)
        stated = {key: value for key, value in fields.items() if value is not None}
        defaults = _FAMILY_DEFAULTS.get(str(fields.get("model_type")), {})
        labels = [names[index] for index in sorted(names)]
        config = msgspec.convert({**defaults, **stated, "labels": labels}, EncoderConfig)
        if config.relative_attention:
            _require_deberta_v3(fields, config)
    except (ValueError, msgspec.ValidationError) as error:
        raise UserError(
            f"{path} does not describe a BERT, RoBERTa or DeBERTa-v3 encoder: {error}"
        ) from None
    return config


def _require_deberta_v3(fields: dict[str, object], config: EncoderConfig) -> None:
    for key, expected in _DEBERTA_V3.items():
        if fields.get(key) != expected:
            raise ValueError(f"{key} must be {expected}")
    if not all(term in str(fields.get("pos_att_type")) for term in ("c2p", "p2c")):
        raise ValueError("pos_att_type must have c2p and p2c")
    if config.position_buckets <= 0:
        raise ValueError("position_buckets must be positive")
