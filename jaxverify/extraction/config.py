"""The extractor's settings. docs/verqcs.md describes each key."""

from dataclasses import dataclass
from typing import Annotated

from ml_collections import ConfigDict
from msgspec import Meta

from jaxverify.encoders import TuningConfig
from jaxverify.experiment import Experiment, OptimizerConfig, Positive, to_config_dict


@dataclass(frozen=True)
class ExtractorConfig:
    hidden_dim: Positive = 192
    span_tokens: Positive = 24
    """The widest entity."""
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.1


@dataclass(frozen=True)
class ExtractorExperiment(Experiment):
    system: str = "extractor"
    tuning: TuningConfig = TuningConfig()
    model: ExtractorConfig = ExtractorConfig()


def default_config() -> ConfigDict:
    optimizer = OptimizerConfig(
        {"encoder": 5e-5, "head": 1e-3}, warmup_share=0.06, final_rate_share=0.0, weight_decay=0.01
    )
    return to_config_dict(ExtractorExperiment(optimizer=optimizer))
