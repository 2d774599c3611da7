"""The part of speed.py that times all of configs/prune_cpu.py, from an empty cache.

PyTorch tunes the same layers, without a cache. Its whole run would take an hour, so its time is
that of a sample of steps and of validation pairs, scaled by their tokens.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pytorch_pipeline import Classifier
from pytorch_training import pytorch_steps, real_windows
from timing import report, run, seconds

from jaxverify.config_files import load_config
from jaxverify.data.dataset import load_dataset
from jaxverify.encoders.source import find_encoder
from jaxverify.prune.task import PruneTask
from jaxverify.retrieval.retriever import Retriever

_SAMPLED_STEPS, _SAMPLED_PAIRS = 12, 24


def compare(data: Path, scratch: Path, precisions: Sequence[str]) -> None:
    overrides = [f"--config.data_dir={data}", "--config.eval_split=validation"]
    command = sys.executable, "-m", "jaxverify.main", "--config=prune_cpu", *overrides
    cache = {"JAXVERIFY_CACHE": str(scratch / "recipe-cache")}
    usage = run(*command, "--workdir", scratch / "recipe", environment=cache)
    print(json.loads((scratch / "recipe" / "metrics.json").read_bytes()), flush=True)

    values = load_config("prune_cpu", overrides)
    config = PruneTask(values.to_dict()).config
    values.tuning.frozen_layers = 0  # So that drawing the batches caches nothing.
    task = PruneTask(values.to_dict())
    batches = list(task.batches(task.create_model(), range(config.epochs * task.steps_per_epoch)))
    tokens = [np.count_nonzero(real_windows(each).mask) for each in batches]
    padded = sum(config.batch_size * each.shape.tokens for each in batches)

    dataset = load_dataset(config.data_dir, config.validation_share)
    retriever = Retriever(dataset.corpus, config.retrieval)
    pairs = [
        (" ".join((each.title, *each.sentences)), claim.text)
        for claim in dataset.splits["validation"]
        for each in retriever.search(claim.text)
    ]
    sample, steps_apart = pairs[:: len(pairs) // _SAMPLED_PAIRS], len(batches) // _SAMPLED_STEPS
    others = {}
    for precision in precisions:
        steps = pytorch_steps(find_encoder(config.encoder).folder, config.tuning, precision)
        steps(batches[:1])
        training = seconds(steps, batches[::steps_apart]) * sum(tokens) / sum(tokens[::steps_apart])
        scoring = seconds(Classifier(config.encoder, precision), sample) * len(pairs) / len(sample)
        # Validation follows each epoch, and the exported model is scored once more.
        others[f"PyTorch {precision}, extrapolated,"] = training + (config.epochs + 1) * scoring
    note = f"{usage.gigabytes:.2f} GB; {1 - sum(tokens) / padded:.1%} padding"
    report("prune_cpu", usage.seconds, others, note)
