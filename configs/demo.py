"""A first run: PrunE on the small model-written sample that ships with the package.

    python -m jaxverify.main --config=configs/demo.py

It takes a minute or two on two cores, after a 290 MB download. The sample's studies are made up,
so its scores show only that training works.
"""

from ml_collections import ConfigDict

from jaxverify.data.dataset import SAMPLE_FOLDER
from jaxverify.prune.config import laptop_config


def get_config() -> ConfigDict:
    config = laptop_config()
    config.encoder = "cross-encoder/nli-deberta-v3-xsmall"
    config.data_dir = str(SAMPLE_FOLDER)
    config.tuning.frozen_layers = 10
    config.retrieval.top_k = config.negatives.pool = 3
    config.retrieval.min_score_ratio = 0.3
    config.epochs = 10
    config.batch_size = 8
    config.checkpoint_every = 25
    return config
