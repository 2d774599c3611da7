"""VerQCS for a laptop: adapters on an NLI encoder. This is the model that `explain` ships with.

python -m jaxverify.main --config=configs/verqcs_cpu.py[:VARIANT] --config.data_dir=HEALTHVER

HEALTHVER is a folder with HealthVer's three CSV files; configs/verqcs.py lists the variants. The
run takes about 50 minutes on two cores. It scored 0.680 test macro F1; see docs/results.md.
"""

from ml_collections import ConfigDict

from jaxverify.verqcs.config import laptop_config, with_variant


def get_config(variant: str = "") -> ConfigDict:
    config = laptop_config()
    config.encoder = (
        "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli@6f5cf0a2b59cabb106aca4c287eed12e357e90eb"
    )
    config.tuning.frozen_layers = 6
    return with_variant(config, variant)
