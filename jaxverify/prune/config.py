"""PrunE's settings. docs/prune.md describes each key."""

from dataclasses import dataclass
from typing import Annotated, Literal

from ml_collections import ConfigDict
from msgspec import Meta

from jaxverify.encoders import TuningConfig
from jaxverify.experiment import (
    Count,
    Experiment,
    OptimizerConfig,
    Positive,
    Variants,
    Weight,
    apply_variant,
    to_config_dict,
)
from jaxverify.layers.gat import Weighting
from jaxverify.layers.gates import HardConcrete
from jaxverify.retrieval.protocols import Protocol
from jaxverify.retrieval.retriever import RetrievalConfig

VARIANTS: Variants = {
    "no_sparsification": {"sparsify": False},
    "no_topology": {"gated_layers": 0},
    "no_graph": {"graph": False},
    "kgat": {"head": "kgat"},
    "paragraph_joint": {"head": "paragraph_joint"},
    "arsjoint": {"head": "arsjoint"},
}


@dataclass(frozen=True)
class ReadingConfig:
    """How a claim and a document become encoder input."""

    claim_first: bool = True
    title: bool = False
    window_tokens: Annotated[int, Meta(ge=32)] = 512
    passage_windows: Positive = 4
    passage_sentences: Positive = 64
    lengths: tuple[Positive, ...] = ()
    """The lengths to which short passages are padded. The default ones suit whole abstracts."""


@dataclass(frozen=True)
class ModelConfig:
    head: str = "prune"
    position_dim: Positive = 64
    input_dim: Positive = 1024
    hidden_dim: Positive = 512
    graph: bool = True
    gated_layers: Count = 2
    sparsify: bool = True
    residuals: bool = True
    gates: HardConcrete = HardConcrete()
    standardize_states: bool = False
    relative_gates: bool = True
    gate_weighting: Weighting = "softmax"
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.1
    nli_prior: bool = False
    lexical_prior: bool = False
    agreement: Weight = 0.5
    """The weight of ARSJoint's rationale regularizer."""


@dataclass(frozen=True)
class LossConfig:
    retrieval: Weight = 3.5
    stance: Weight = 2.5
    rationale: Weight = 4.5
    l0: Weight = 1.0
    l0_reduction: Literal["sum", "mean"] = "mean"


@dataclass(frozen=True)
class NegativesConfig:
    pool: Positive = 150
    per_claim: Count = 12
    correct_prior: bool = False


@dataclass(frozen=True)
class PruneSettings(Experiment):
    """The keys of any experiment that trains a PrunE model."""

    eval_split: Literal["validation", "dev"] = "dev"
    """SciFact's test claims have no public labels."""
    reading: ReadingConfig = ReadingConfig()
    tuning: TuningConfig = TuningConfig()
    model: ModelConfig = ModelConfig()
    loss: LossConfig = LossConfig()


@dataclass(frozen=True)
class PruneExperiment(PruneSettings):
    system: str = "prune"
    protocol: Protocol = "open"
    retrieval: RetrievalConfig = RetrievalConfig()
    negatives: NegativesConfig = NegativesConfig()


def default_config() -> ConfigDict:
    """Every key at its default, for a config file to fill in."""
    optimizer = OptimizerConfig({"encoder": 1e-5, "head": 5e-6, "prior": 1e-2})
    return to_config_dict(PruneExperiment(optimizer=optimizer))


def laptop_config() -> ConfigDict:
    """The recipe for an NLI encoder and a few CPU cores: adapters, small heads, few negatives."""
    config = default_config()
    config.retrieval.method = "bm25"
    config.retrieval.top_k = config.negatives.pool = 8
    config.retrieval.min_score_ratio = 0.8
    config.negatives.per_claim = 1
    config.negatives.correct_prior = True

    config.reading.claim_first = False
    config.reading.title = True
    config.reading.passage_windows = 2
    config.tuning.lora_rank = 16
    config.tuning.dropout = config.tuning.attention_dropout = 0.0

    config.model.input_dim = config.model.hidden_dim = 256
    config.model.gate_weighting = "product"
    config.model.standardize_states = True
    config.model.nli_prior = config.model.lexical_prior = True

    config.loss.retrieval = config.loss.stance = 1.0
    config.loss.rationale = 4.0
    config.loss.l0 = 0.03

    config.optimizer.learning_rates.update(encoder=3e-4, head=3e-4, prior=2e-2)
    config.optimizer.warmup_share = 0.06
    config.optimizer.final_rate_share = 0.0
    config.optimizer.weight_decay = 0.01
    return config


def with_variant(config: ConfigDict, variant: str) -> ConfigDict:
    return apply_variant(VARIANTS, config, variant)
