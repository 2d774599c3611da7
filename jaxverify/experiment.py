"""The settings that every experiment has, and their form as an `ml_collections` config."""

import dataclasses
import typing
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import msgspec
from ml_collections import config_dict
from msgspec import Meta

from jaxverify.devices import Precision
from jaxverify.errors import UserError

Positive = Annotated[int, Meta(ge=1)]
Count = Annotated[int, Meta(ge=0)]
Share = Annotated[float, Meta(ge=0, le=1)]
Weight = Annotated[float, Meta(ge=0)]
Variants = dict[str, dict[str, object]]
"""What each variant changes under `model`."""


@dataclass(frozen=True)
class OptimizerConfig:
    """AdamW. Rates rise linearly during warm-up, then move linearly to their final share."""

    learning_rates: dict[str, Weight] = field(default_factory=dict)
    """The peak rate of each of the task's parameter groups."""
    warmup_share: Share = 0.0
    final_rate_share: Share = 1.0
    weight_decay: Weight = 0.0
    max_gradient_norm: Annotated[float, Meta(gt=0)] = 1.0


@dataclass(frozen=True)
class Experiment:
    """docs/training.md describes each key."""

    system: str = ""
    encoder: str = ""
    data_dir: str | None = None
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    batch_size: Positive = 8
    epochs: Positive = 1
    max_steps: Positive | None = None
    max_eval_examples: Positive | None = None
    checkpoint_every: Positive = 500
    keep_checkpoints: Positive = 2
    validation_share: Annotated[float, Meta(ge=0, lt=1)] = 0.15
    eval_split: Literal["validation", "dev", "test"] = "test"
    predict_split: Literal["validation", "dev", "test"] = "test"
    precision: Precision = "auto"
    micro_batch_tokens: Positive | None = None
    shard_weights: bool = False
    rematerialize: bool = False
    optimizer: OptimizerConfig = OptimizerConfig()


RESUMABLE_CHANGES = frozenset(
    {"encoder", "reranker.encoder", "data_dir", "extra_data_dir", "max_steps", "checkpoint_every"}
    | {"extractor", "structures", "micro_batch_tokens", "eval_split", "predict_split", "protocol"}
    | {"keep_checkpoints", "shard_weights", "rematerialize"}
)
"""Keys that may differ when a run resumes: they do not change what is learned or chosen.

The encoder and the data may move, since they are compared by their digests.
"""


def to_config_dict(experiment: Experiment) -> config_dict.ConfigDict:
    """The experiment as a locked config, so that a mistyped key is an error."""
    values = dataclasses.asdict(experiment)
    hints = typing.get_type_hints(type(experiment))
    for key, value in values.items():
        if value is None:
            values[key] = config_dict.placeholder(typing.get_args(hints[key])[0])
    return config_dict.ConfigDict(values).lock()


def apply_variant(
    variants: Variants, config: config_dict.ConfigDict, variant: str
) -> config_dict.ConfigDict:
    if variant and variant not in variants:
        raise UserError(f"there is no variant {variant!r}; expected one of: {', '.join(variants)}")
    config.model.update(variants.get(variant, {}))
    return config


def parse_settings[Settings](values: dict[str, Any], schema: type[Settings]) -> Settings:
    """Checks every value's type and range."""
    try:
        return msgspec.convert(values, schema)
    except msgspec.ValidationError as error:
        raise UserError(f"bad setting: {error}".replace("`$.", "`--config.")) from None
