"""PrunE as published: PubMedBERT, fully fine-tuned for 40 epochs on all of SciFact train.

    python -m jaxverify.main --config=configs/prune.py[:VARIANT]

It reads about 135M tokens, so it wants a GPU or a TPU: two CPU cores would take a week. The paper
reports 0.632 abstract label-only F1 on dev; we have not run this recipe to its end. docs/prune.md
lists where we depart from its text, such as relative gates and an L0 penalty that is a mean.

The variants are the ablations no_sparsification, no_topology and no_graph, and the baselines kgat,
paragraph_joint and arsjoint.
"""

from ml_collections import ConfigDict

from jaxverify.prune.config import default_config, with_variant


def get_config(variant: str = "") -> ConfigDict:
    config = default_config()
    config.encoder = "microsoft/BiomedNLP-BiomedBERT-base-uncased-abstract-fulltext"
    config.epochs = 40
    config.batch_size = 16
    config.validation_share = 0.0

    config.retrieval.method = "tfidf"
    config.retrieval.top_k = 12
    config.negatives.pool = 150
    config.negatives.per_claim = 12

    config.model.input_dim = 1024
    config.model.hidden_dim = 512

    config.loss.l0 = 1.0
    config.loss.retrieval = 3.5
    config.loss.stance = 2.5
    config.loss.rationale = 4.5

    config.optimizer.learning_rates.encoder = 1e-5
    config.optimizer.learning_rates.head = 5e-6
    return with_variant(config, variant)
