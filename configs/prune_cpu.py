"""PrunE for a laptop: LoRA on the top half of an NLI encoder whose lower half is cached.

python -m jaxverify.main --config=configs/prune_cpu.py[:VARIANT]

It takes about an hour on two cores, with 5 GB of memory and 1.2 GB of cache. It scored 0.646
abstract label-only F1 and 0.447 sentence selection+label F1 on SciFact dev; see docs/results.md.
configs/prune.py lists the variants.
"""

from ml_collections import ConfigDict

from jaxverify.prune.config import laptop_config, with_variant


def get_config(variant: str = "") -> ConfigDict:
    config = laptop_config()
    config.encoder = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
    config.tuning.frozen_layers = 6
    config.epochs = 3
    config.batch_size = 8
    config.checkpoint_every = 25
    return with_variant(config, variant)
