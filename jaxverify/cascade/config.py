"""The verifier's settings. docs/verifier.md describes each key."""

import dataclasses
from dataclasses import dataclass, field

from ml_collections import ConfigDict

from jaxverify.experiment import Count, Positive, Share, Weight, to_config_dict
from jaxverify.prune.config import PruneSettings, laptop_config
from jaxverify.reranker.config import RerankerExperiment

_WHOLE_RUN = (
    *("data_dir", "extra_data_dir", "seed", "max_steps", "max_eval_examples", "checkpoint_every"),
    *("precision", "validation_share", "eval_split", "predict_split", "micro_batch_tokens"),
    *("keep_checkpoints", "shard_weights", "rematerialize"),
)


@dataclass(frozen=True)
class CascadeConfig:
    """How much each stage passes on."""

    candidates: Positive = 20
    top_k: Positive = 12
    floor: Share = 0.18
    lag_penalty: Weight = 0.0
    excerpt_sentences: Positive = 5


@dataclass(frozen=True)
class ExamplesConfig:
    """What an epoch holds beside the gold abstracts."""

    negatives: Count = 500
    negative_pool: Positive = 5
    extra_pairs: Count = 500
    sentences_alone: Count = 4


@dataclass(frozen=True)
class CascadeExperiment(PruneSettings):
    """The top-level training keys are those of PrunE, which trains after the reranker."""

    system: str = "cascade"
    extra_data_dir: str | None = None
    extra_dev_pairs: Count = 250
    reranker: RerankerExperiment = field(default_factory=RerankerExperiment)
    cascade: CascadeConfig = CascadeConfig()
    examples: ExamplesConfig = ExamplesConfig()

    def reranker_stage(self) -> RerankerExperiment:
        """The reranker's settings, with those that hold for the whole run filled in."""
        return dataclasses.replace(self.reranker, **{key: getattr(self, key) for key in _WHOLE_RUN})


def default_config() -> ConfigDict:
    """PrunE's laptop recipe, for excerpts. The reranker has no key that it inherits."""
    config, laptop = to_config_dict(CascadeExperiment()), laptop_config()
    with config.unlocked():
        for group in ("reading", "tuning", "model", "loss", "optimizer"):
            config[group] = laptop[group]
        for key in _WHOLE_RUN:
            del config.reranker[key]

    config.reading.passage_windows = 1
    # Spare nodes hold the pieces of overlong sentences.
    config.reading.passage_sentences = config.cascade.excerpt_sentences + 3
    config.reading.lengths = (64, 96, 128, 192, 256, 320)
    config.model.lexical_prior = False
    config.loss.rationale = 3.0
    config.optimizer.learning_rates.update(encoder=4e-4, head=3e-4, prior=5e-3)
    return config
