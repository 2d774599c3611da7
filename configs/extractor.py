"""The causal-structure extractor that ships with jaxverify.

python -m jaxverify.main --config=configs/extractor.py --config.data_dir=SCICLAIM

SCICLAIM is a folder with SciClaim's annotations, or your own in SpERT's JSON format. The run takes
about 8 minutes on two cores. It scored 0.838 entity F1 and 0.676 relation F1 on SciClaim test.
"""

from ml_collections import ConfigDict

from jaxverify.extraction.config import default_config


def get_config() -> ConfigDict:
    config = default_config()
    config.encoder = (
        "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli@6f5cf0a2b59cabb106aca4c287eed12e357e90eb"
    )
    # The top layers of an NLI model know the pair's label, and little about single words.
    config.tuning.dropped_layers = 3
    config.tuning.frozen_layers = 3
    config.tuning.lora_rank = 16
    config.tuning.attention_dropout = 0.0
    config.optimizer.learning_rates.encoder = 6e-4
    config.epochs = 14
    config.batch_size = 8
    return config
