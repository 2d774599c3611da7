"""VerQCS on SciNLI's four labels, for a laptop.

python -m jaxverify.main --config=configs/verqcs_scinli.py[:VARIANT] --config.data_dir=SCINLI

SCINLI is a folder with SciNLI's files; configs/verqcs.py lists the variants. On 2,000 training
pairs, the run takes some 20 minutes on two cores and scored 0.666 test macro F1; see
docs/results.md.
"""

from ml_collections import ConfigDict

from jaxverify.verqcs.config import SCINLI_LABELS, laptop_config, with_variant


def get_config(variant: str = "") -> ConfigDict:
    config = laptop_config()
    config.labels = SCINLI_LABELS
    config.encoder = "cross-encoder/nli-deberta-v3-xsmall@a150876415327c80daeff35ca6f68f5ed8cf5c24"
    config.tuning.frozen_layers = 4
    config.optimizer.learning_rates.update(encoder=1e-3, head=1e-3)
    config.epochs = 3
    return with_variant(config, variant)
