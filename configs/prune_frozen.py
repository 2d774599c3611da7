"""PrunE on a small encoder that is wholly frozen and cached, for comparing heads on a laptop.

python -m jaxverify.table --config=configs/prune_frozen.py

configs/prune.py lists the variants, and docs/comparison.md gives their cost and scores.
"""

from ml_collections import ConfigDict

from jaxverify.prune.config import laptop_config, with_variant


def get_config(variant: str = "") -> ConfigDict:
    config = laptop_config()
    config.encoder = "cross-encoder/nli-deberta-v3-xsmall@a150876415327c80daeff35ca6f68f5ed8cf5c24"
    config.tuning.frozen_layers = 12
    config.tuning.lora_rank = 0
    config.reading.lengths = (512,)
    config.micro_batch_tokens = 4096
    config.epochs = 4
    config.batch_size = 8
    return with_variant(config, variant)
