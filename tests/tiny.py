"""Tiny random encoders, written by PyTorch, and experiments small enough for tests."""

import json
import re
import subprocess
import sys

import torch
import transformers

from jaxverify.data.dataset import SAMPLE_FOLDER
from jaxverify.prune.config import laptop_config
from jaxverify.prune.task import PruneTask

_TEXT = " ".join(path.read_text().lower() for path in sorted(SAMPLE_FOLDER.glob("*.jsonl")))
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
VOCABULARY += sorted(set(re.findall(r"[a-z0-9]+|\S", _TEXT)))

SIZES = {
    "vocab_size": len(VOCABULARY),
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 48,
}
NLI_LABELS = {0: "contradiction", 1: "entailment", 2: "neutral"}
FAMILIES = {
    "bert": {},
    "roberta": {"max_position_embeddings": 514, "type_vocab_size": 1, "layer_norm_eps": 1e-5},
    "deberta-v2": {
        "relative_attention": True,
        "position_buckets": 256,
        "norm_rel_ebd": "layer_norm",
        "share_att_key": True,
        "pos_att_type": ["p2c", "c2p"],
        "position_biased_input": False,
        "pooler_hidden_size": 32,
    },
}


def torch_model(family, kind=transformers.AutoModelForSequenceClassification, labels=NLI_LABELS):
    """Every weight is random, biases and norms too, so that no mix-up goes unnoticed."""
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, id2label=labels, **SIZES, **FAMILIES[family])
    model = kind.from_config(config).eval()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.15 * torch.randn_like(parameter))
    return model


def save_like_pubmedbert(folder):
    """config.json, vocab.txt and an old-style pickle with pretraining heads and tied weights."""
    tensors = torch_model("bert", transformers.AutoModelForPreTraining).state_dict()
    tensors = {
        name.replace("LayerNorm.weight", "LayerNorm.gamma").replace("Norm.bias", "Norm.beta"): each
        for name, each in tensors.items()
    }
    tensors["bert.embeddings.position_ids"] = torch.arange(512).expand(1, -1)
    torch.save(tensors, folder / "pytorch_model.bin", _use_new_zipfile_serialization=False)
    (folder / "config.json").write_text(json.dumps({"model_type": "bert", **SIZES}))
    (folder / "vocab.txt").write_text("\n".join(VOCABULARY))
    return folder


def save_classifier(folder, family, labels):
    torch_model(family, labels=labels).save_pretrained(folder)
    vocabulary = {token: index for index, token in enumerate(VOCABULARY)}
    transformers.BertTokenizer(vocab=vocabulary).backend_tokenizer.save(
        str(folder / "tokenizer.json")
    )
    return folder


def task(encoder, changes=None):
    config = laptop_config()
    config.update_from_flattened_dict(_prune_changes(encoder) | (changes or {}))
    return PruneTask(config.to_dict())


def prune_flags(encoder):
    """`task`, for the command line."""
    return flags("prune_cpu", _prune_changes(encoder))


def flags(config, changes):
    return [f"--config={config}", *(f"--config.{key}={value}" for key, value in changes.items())]


def _prune_changes(encoder):
    """To the laptop recipe: the sample, with every source of noise on and one static shape."""
    return {
        "encoder": str(encoder),
        "data_dir": str(SAMPLE_FOLDER),
        "precision": "float32",
        "epochs": 2,
        "batch_size": 12,
        "retrieval.min_score_ratio": 0.0,
        "tuning.frozen_layers": 1,
        "tuning.lora_rank": 2,
        "tuning.dropout": 0.1,
        "tuning.attention_dropout": 0.1,
        "model.input_dim": 24,
        "model.hidden_dim": 16,
    }


def verifier_flags(encoder, reranker):
    """The shipped model's recipe, on the sample, with tiny encoders and few shapes."""
    changes = {
        "encoder": encoder,
        "reranker.encoder": reranker,
        "data_dir": SAMPLE_FOLDER,
        "extra_data_dir": SAMPLE_FOLDER,
        "validation_share": 0.4,
        "reading.lengths": "(128,)",
        "epochs": 1,
        "tuning.frozen_layers": 1,
        "tuning.lora_rank": 2,
        "model.input_dim": 24,
        "model.hidden_dim": 16,
        "reranker.epochs": 1,
        "reranker.batch_size": 512,
        "batch_size": 128,
        "cascade.excerpt_sentences": 3,
        "cascade.top_k": 4,
        "cascade.floor": 0.0,
    }
    return flags("verifier", changes)


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def run_main(*flags, cwd):
    command = [sys.executable, "-m", "jaxverify.main", *map(str, flags)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
