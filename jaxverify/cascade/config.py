"""The verifier's settings. docs/verifier.md describes each key."""

import dataclasses
from dataclasses import dataclass, field
from typing import TypeVar

from ml_collections import ConfigDict

from jaxverify.experiment import Count, Experiment, OptimizerConfig, Positive, Share, to_config_dict
from jaxverify.prune.config import LossConfig, PruneExperiment, laptop_config
from jaxverify.reranker.config import RerankerExperiment

_Stage = TypeVar("_Stage", bound=Experiment)

_WHOLE_RUN = (
    *("data_dir", "seed", "max_steps", "max_eval_examples", "checkpoint_every", "precision"),
    *("validation_share", "eval_split", "predict_split", "micro_batch_tokens"),
)
_INHERITED = {
    "abstracts": (*_WHOLE_RUN, "encoder"),
    "reranker": (*_WHOLE_RUN, "extra_data_dir"),
}


@dataclass(frozen=True)
class CascadeConfig:
    """How much each stage passes on."""

    candidates: Positive = 20
    top_k: Positive = 12
    floor: Share = 0.12
    excerpt_sentences: Positive = 5


@dataclass(frozen=True)
class ExamplesConfig:
    """What an epoch holds beside the gold abstracts."""

    negatives: Count = 400
    negative_pool: Positive = 5
    extra_pairs: Count = 350
    sentences_alone: Count = 4


@dataclass(frozen=True)
class CascadeExperiment(Experiment):
    """The top-level training keys are those of the last stage, which trains on excerpts."""

    system: str = "cascade"
    extra_data_dir: str | None = None
    abstracts: PruneExperiment = field(default_factory=PruneExperiment)
    reranker: RerankerExperiment = field(default_factory=RerankerExperiment)
    cascade: CascadeConfig = CascadeConfig()
    examples: ExamplesConfig = ExamplesConfig()
    loss: LossConfig = LossConfig(retrieval=1.0, stance=1.0, rationale=2.0, l0=0.03)

    def stage(self, name: str, config: _Stage) -> _Stage:
        """An earlier stage's settings, with those that hold for the whole run filled in."""
        return dataclasses.replace(config, **{key: getattr(self, key) for key in _INHERITED[name]})


def default_config() -> ConfigDict:
    """Every key at its default. A stage has no key that it inherits."""
    optimizer = OptimizerConfig(
        {"encoder": 3e-4, "head": 2e-4, "prior": 3e-3},
        warmup_share=0.06,
        final_rate_share=0.0,
        weight_decay=0.01,
    )
    config = to_config_dict(CascadeExperiment(optimizer=optimizer))
    config.abstracts = laptop_config()
    with config.unlocked():
        for name, keys in _INHERITED.items():
            for key in keys:
                del config[name][key]
    return config
