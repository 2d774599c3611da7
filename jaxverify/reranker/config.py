"""The reranker's settings. docs/verifier.md describes each key."""

from dataclasses import dataclass

from jaxverify.encoders import TuningConfig
from jaxverify.experiment import Count, Experiment, OptimizerConfig, Positive

_OPTIMIZER = OptimizerConfig(
    {"encoder": 7e-4, "prior": 2e-2}, warmup_share=0.06, final_rate_share=0.0, weight_decay=0.01
)


@dataclass(frozen=True)
class RerankerExperiment(Experiment):
    system: str = "reranker"
    batch_size: Positive = 32
    optimizer: OptimizerConfig = _OPTIMIZER
    tuning: TuningConfig = TuningConfig(lora_rank=16, dropout=0.0, attention_dropout=0.0)
    extra_data_dir: str | None = None
    extra_pairs: Count = 500
    candidates: Positive = 20
    negatives: Count = 3
