"""The model that ships with jaxverify: a reranker, then PrunE on the sentences that it picks.

python -m jaxverify.main --config=configs/verifier.py --config.extra_data_dir=HEALTHVER

HEALTHVER is a folder with HealthVer in SciFact's format. The run takes about 70 minutes on two
cores. It scored 0.677 abstract label-only F1 and 0.469 sentence selection+label F1 on SciFact dev;
see docs/results.md.
"""

from ml_collections import ConfigDict

from jaxverify.cascade.config import default_config


def get_config() -> ConfigDict:
    config = default_config()
    config.encoder = (
        "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
        "@b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7"
    )
    config.tuning.frozen_layers = 18
    config.optimizer.learning_rates.update(encoder=2e-4, head=5e-4)
    config.epochs = 2
    config.batch_size = 8
    config.checkpoint_every = 50
    config.cascade.lag_penalty = 1.0
    config.examples.update(negatives=350, extra_pairs=150, sentences_alone=0)
    config.extra_dev_pairs = 120

    config.reranker.encoder = (
        "cross-encoder/ms-marco-MiniLM-L6-v2@233902d25c440f23af6f7d6e94d2946bac0bee0a"
    )
    config.reranker.epochs = 1
    return config
