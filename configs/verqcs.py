"""VerQCS as its paper trains it: SciBERT, fully tuned, for 50 epochs. It needs an accelerator.

python -m jaxverify.main --config=configs/verqcs.py[:VARIANT] --config.data_dir=HEALTHVER

HEALTHVER is a folder with HealthVer's three CSV files. The variants are structure_gcn,
structure_gat, no_cross_attention, no_decomposition, no_homogenization, no_extraction and text_only.
The paper reports 81.3 macro F1; this config has not been run to its end.
"""

from ml_collections import ConfigDict

from jaxverify.verqcs.config import default_config, with_variant


def get_config(variant: str = "") -> ConfigDict:
    config = default_config()
    config.encoder = "allenai/scibert_scivocab_uncased"
    return with_variant(config, variant)
