"""VerQCS's settings. docs/verqcs.md describes each key."""

from dataclasses import dataclass
from typing import Annotated

from ml_collections import ConfigDict
from msgspec import Meta

from jaxverify.data.records import LABELS
from jaxverify.encoders import TuningConfig
from jaxverify.experiment import (
    Experiment,
    OptimizerConfig,
    Positive,
    Variants,
    Weight,
    apply_variant,
    to_config_dict,
)
from jaxverify.layers.gcn import GraphLayer

FACTOR_HEADS = 3
SCINLI_LABELS = ("contrasting", "reasoning", "entailment", "neutral")
VARIANTS: Variants = {
    "structure_gcn": {"text": False, "nli_prior": False},
    "structure_gat": {"text": False, "nli_prior": False, "graph_layer": "gat"},
    "no_cross_attention": {"cross_attention": False},
    "no_decomposition": {"decomposition": False},
    "no_homogenization": {"homogenization": False},
    "no_extraction": {"extraction": False},
    "text_only": {"structure": False},
}


@dataclass(frozen=True)
class ModelConfig:
    text: bool = True
    structure: bool = True
    extraction: bool = True
    cross_attention: bool = True
    decomposition: bool = True
    homogenization: bool = True
    graph_layer: GraphLayer = "gcn"
    graph_layers: Positive = 1
    hidden_dim: Annotated[int, Meta(ge=1, multiple_of=FACTOR_HEADS)] = 768
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.1
    nli_prior: bool = False
    window_tokens: Annotated[int, Meta(ge=32)] = 512

    @property
    def needs_structures(self) -> bool:
        return self.structure and self.extraction

    def __post_init__(self) -> None:
        if not self.text and (self.nli_prior or not self.structure):
            raise ValueError("without `text`, `structure` must be on and `nli_prior` off")


@dataclass(frozen=True)
class VerqcsExperiment(Experiment):
    system: str = "verqcs"
    labels: Annotated[tuple[str, ...], Meta(min_length=2)] = LABELS
    extractor: str | None = None
    structures: str | None = None
    structure_loss: Weight = 0.0
    tuning: TuningConfig = TuningConfig()
    model: ModelConfig = ModelConfig()


def default_config() -> ConfigDict:
    """The paper's recipe (section 5.1), less its encoder."""
    optimizer = OptimizerConfig({"encoder": 4e-5, "head": 4e-5}, weight_decay=1e-2)
    return to_config_dict(VerqcsExperiment(epochs=50, batch_size=32, optimizer=optimizer))


def laptop_config() -> ConfigDict:
    """The recipe for an NLI encoder and a few CPU cores: adapters and small heads."""
    config = default_config()
    config.epochs, config.batch_size, config.checkpoint_every = 2, 16, 100
    config.tuning.lora_rank = 16
    config.tuning.dropout = config.tuning.attention_dropout = 0.0
    config.model.hidden_dim = 192
    config.model.nli_prior = True
    config.structure_loss = 0.3
    config.optimizer.learning_rates.update(encoder=5e-4, head=5e-4)
    config.optimizer.warmup_share = 0.06
    config.optimizer.final_rate_share = 0.0
    return config


def with_variant(config: ConfigDict, variant: str) -> ConfigDict:
    return apply_variant(VARIANTS, config, variant)
