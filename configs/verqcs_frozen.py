"""VerQCS on a small encoder that is wholly frozen and cached, for comparing variants on a laptop.

python -m jaxverify.table --config=configs/verqcs_frozen.py --config.data_dir=HEALTHVER

configs/verqcs.py lists the variants, and docs/comparison.md gives their cost and scores.
"""

from ml_collections import ConfigDict

from jaxverify.verqcs.config import laptop_config, with_variant


def get_config(variant: str = "") -> ConfigDict:
    config = laptop_config()
    config.encoder = "cross-encoder/nli-deberta-v3-xsmall@a150876415327c80daeff35ca6f68f5ed8cf5c24"
    config.tuning.frozen_layers = 12
    config.tuning.lora_rank = 0
    config.model.hidden_dim = 96
    config.micro_batch_tokens = 4096
    config.batch_size, config.checkpoint_every = 32, 500
    return with_variant(config, variant)
