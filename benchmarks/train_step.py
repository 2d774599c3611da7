"""Times the training step of configs/prune.py beside the same encoder's in PyTorch.

    python benchmarks/train_step.py [--encoder NAME] [--data-dir FOLDER]
    python benchmarks/train_step.py --synthetic --torch-compile

Both sides take turns on the same batches, with dropout, gradient accumulation, clipping and AdamW,
in the precision that jaxverify picks. PyTorch has the easier job: it trains the encoder under one
linear layer, without the evidence graph, and pads only to each micro-batch's longest.
"""

import argparse
import collections
import functools
import os
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import numpy as np
import synthetic
import torch
from pytorch_training import Steps, pytorch_steps, real_windows
from timing import matrix_rate, seconds

from jaxverify.config_files import load_config
from jaxverify.encoders.source import find_encoder
from jaxverify.placement import Examples
from jaxverify.prune.task import PruneTask
from jaxverify.training.trainer import Trainer


def main() -> None:
    parser = argparse.ArgumentParser(description="Times a training step beside PyTorch's.")
    option = parser.add_argument
    option("--encoder", default="google-bert/bert-base-uncased")
    option("--data-dir", help="default: download SciFact")
    option("--synthetic", action="store_true", help="random weights and made-up text instead")
    option("--layers", type=int, default=12, help="of the synthetic encoder")
    option("--width", type=int, default=768, help="of the synthetic encoder")
    option("--claims", type=int, default=809, help="in the synthetic data")
    option("--precision", default="auto")
    option("--batches", type=int, help="default: 4 on a CPU, 200 on a GPU")
    option("--torch-compile", action="store_true", help="also time torch.compile")
    option("--pytorch-micro-batch-tokens", type=int, help="default: as jaxverify's")
    arguments = parser.parse_args()
    # JAX would otherwise take most of the GPU's memory before PyTorch starts.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if jax.device_count() > 1:
        parser.error("PyTorch would have one device to JAX's several: set CUDA_VISIBLE_DEVICES=0")
    if jax.default_backend() != "cpu" and not torch.cuda.is_available():
        parser.error("JAX has an accelerator and PyTorch has none: install PyTorch for CUDA")

    with tempfile.TemporaryDirectory() as folder:
        if arguments.synthetic:
            arguments.encoder = arguments.data_dir = folder
            synthetic.save_encoder(Path(folder), arguments.layers, arguments.width)
            synthetic.save_data(Path(folder), arguments.claims)
        compare(arguments)


def compare(arguments: argparse.Namespace) -> None:
    config = load_config("prune")
    config.encoder, config.data_dir = arguments.encoder, arguments.data_dir
    config.precision = arguments.precision
    task = PruneTask(config.to_dict())
    trainer = Trainer(task)
    count = arguments.batches or (4 if jax.default_backend() == "cpu" else 200)
    by_shape = collections.defaultdict(list)
    for examples in task.batches(trainer.model, range(count)):
        by_shape[examples.shape].append(examples)

    with ThreadPoolExecutor(os.cpu_count()) as pool:  # One by one, they take minutes.
        for first, *_ in by_shape.values():
            pool.submit(trainer.step.lower(*trainer.step_arguments(trainer.shard(first))).compile)

    def ours(batches: Sequence[Examples]) -> None:
        jax.block_until_ready((list(trainer.steps(iter(batches))), trainer.state))

    precision, theirs = (
        trainer.model.encoder.dtype.name,
        functools.partial(
            pytorch_steps,
            find_encoder(arguments.encoder).folder,
            task.config.tuning,
            micro_batch_tokens=arguments.pytorch_micro_batch_tokens,
        ),
    )
    sides: dict[str, Steps] = {"jaxverify": ours, "PyTorch": theirs(precision)}
    if jax.default_backend() == "cpu" and precision != "float32":
        sides["PyTorch float32"] = theirs("float32")
    if arguments.torch_compile:
        sides["torch.compile"] = theirs(precision, compiled=True)

    print(f"{jax.devices()[0].device_kind}, {precision}, {count} steps")
    print(f"{'windows x length':>16} {'tokens':>9} {'padding':>8}", *(f"{n:>20}" for n in sides))
    totals = np.zeros(2 + len(sides))
    for shape, batches in sorted(by_shape.items()):
        for name, steps in sides.items():  # Warms up. Any new length may recompile in PyTorch.
            steps(batches if name == "torch.compile" else batches[:1])
        tokens = sum(int(np.count_nonzero(real_windows(each).mask)) for each in batches)
        padded = len(batches) * config.batch_size * shape.tokens
        row = (tokens, padded, *(seconds(steps, batches) for steps in sides.values()))
        report(f"{shape.windows} x {shape.length}", *row)
        totals += row
    report("all", *totals)

    all_tokens, _, own_seconds, *_ = totals
    # Six operations for each of the layers' weights, and each token.
    weights = sum(each.size for each in jax.tree.leaves(trainer.model.encoder.layers))
    share = 6 * weights * all_tokens / own_seconds / matrix_rate(precision)
    minutes = own_seconds / count * trainer.total_steps / 60
    print(f"jaxverify reaches {share:.0%} of the matrix rate, counting real tokens only.")
    print(f"At this rate {config.epochs} epochs take {minutes:.1f} minutes, compilation apart.")


def report(name: str, tokens: float, padded: float, ours: float, *others: float) -> None:
    times = [f"{ours:.2f} s", *(f"{each:.2f} s, {each / ours:.2f}x" for each in others)]
    counts = f"{name:>16} {tokens:9.0f} {1 - tokens / padded:8.0%}"
    print(counts, *(f"{each:>20}" for each in times), flush=True)


if __name__ == "__main__":
    main()
