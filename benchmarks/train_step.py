"""Times the training step of configs/prune.py beside the same encoder's in PyTorch.

    python benchmarks/train_step.py [--encoder NAME] [--data-dir FOLDER]
    python benchmarks/train_step.py --synthetic --torch-compile

Both sides take turns on the same batches, with dropout, gradient accumulation, clipping and AdamW:
in float32 on a CPU, and in bfloat16 on one GPU. PyTorch has the easier job: it trains the encoder
under one linear layer, without the evidence graph, and pads only to each micro-batch's longest.
"""

import argparse
import collections
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import synthetic
import torch
import transformers

from jaxverify.config_files import load_config
from jaxverify.devices import rows_per_device
from jaxverify.encoders import Encoder, Tokens
from jaxverify.encoders.source import find_encoder
from jaxverify.placement import Examples
from jaxverify.prune.task import PruneTask
from jaxverify.training.trainer import Trainer

Steps = Callable[[Sequence[Examples]], None]
"""Trains on the batches, and returns when the device has finished."""


def main() -> None:
    parser = argparse.ArgumentParser(description="Times a training step beside PyTorch's.")
    option = parser.add_argument
    option("--encoder", default="google-bert/bert-base-uncased")
    option("--data-dir", help="default: download SciFact")
    option("--synthetic", action="store_true", help="random weights and made-up text instead")
    option("--layers", type=int, default=12, help="of the synthetic encoder")
    option("--width", type=int, default=768, help="of the synthetic encoder")
    option("--claims", type=int, default=809, help="in the synthetic data")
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
    task = PruneTask(config.to_dict())
    trainer = Trainer(task)
    count = arguments.batches or (4 if jax.default_backend() == "cpu" else 200)
    by_shape = collections.defaultdict(list)
    for examples in task.batches(trainer.model, range(count)):
        by_shape[examples.shape].append(examples)

    def ours(batches: Sequence[Examples]) -> None:
        jax.block_until_ready((list(trainer.steps(iter(batches))), trainer.state))

    source = find_encoder(arguments.encoder).folder, arguments.pytorch_micro_batch_tokens
    sides = {"jaxverify": ours, "PyTorch": pytorch_steps(*source, compiled=False)}
    if arguments.torch_compile:
        sides["torch.compile"] = pytorch_steps(*source, compiled=True)

    print(f"{jax.devices()[0].device_kind}, {trainer.model.encoder.dtype}, {count} steps")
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
    share = share_of_matrix_rate(trainer.model.encoder, all_tokens / own_seconds)
    minutes = own_seconds / count * trainer.total_steps / 60
    print(f"jaxverify reaches {share:.0%} of the matrix rate, counting real tokens only.")
    print(f"At this rate {config.epochs} epochs take {minutes:.1f} minutes, compilation apart.")


def real_windows(examples: Examples) -> Tokens:
    """All of a step's windows, less those that are only padding."""
    inputs = (examples.to_example(each, examples.shape)[0] for each in examples.items)
    tokens = jax.tree.map(lambda *rows: np.concatenate(rows), *(each.tokens for each in inputs))
    return jax.tree.map(lambda leaf: leaf[tokens.mask.any(1)], tokens)


def pytorch_steps(folder: Path, micro_batch_tokens: int | None, *, compiled: bool) -> Steps:
    """transformers uses SDPA wherever the encoder supports it."""
    on_gpu = jax.default_backend() != "cpu"
    device = "cuda" if on_gpu else "cpu"
    model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32).to(device).train()
    head = torch.nn.Linear(model.config.hidden_size, 1, device=device)
    parameters = [*model.parameters(), *head.parameters()]
    optimizer = torch.optim.AdamW(parameters, lr=1e-5, fused=True)
    forward = torch.compile(model, dynamic=True) if compiled else model

    def steps(batches: Sequence[Examples]) -> None:
        for examples in batches:
            rows = rows_per_device(examples.shape._replace(windows=1), micro_batch_tokens)
            columns = (torch.tensor(leaf).long().split(rows) for leaf in real_windows(examples))
            for micro_batch in zip(*columns, strict=True):
                used = int(micro_batch[-1].sum(1).max())
                ids, type_ids, mask = (
                    each[:, :used].to(device, non_blocking=True) for each in micro_batch
                )
                with torch.autocast(device, torch.bfloat16, enabled=on_gpu):
                    output = forward(input_ids=ids, token_type_ids=type_ids, attention_mask=mask)
                    loss = head(output.last_hidden_state).square().mean()
                loss.backward()
            torch.nn.utils.clip_grad_norm_(parameters, 1.0)
            optimizer.step()
            optimizer.zero_grad()
        if on_gpu:
            torch.cuda.synchronize()

    return steps


def share_of_matrix_rate(encoder: Encoder, tokens_per_second: float) -> float:
    """Six operations for each layer weight and token, against the best of five square products."""
    size = 1024 if jax.default_backend() == "cpu" else 8192
    square = jax.random.normal(jax.random.key(0), (size, size), encoder.dtype)
    best = min(seconds(lambda x: jnp.dot(x, x).block_until_ready(), square) for _ in range(5))
    weights = sum(each.size for each in jax.tree.leaves(encoder.layers))
    return 6 * weights * tokens_per_second / (2 * size**3 / best)


def seconds(function: Callable[..., object], argument: object) -> float:
    start = time.perf_counter()
    function(argument)
    return time.perf_counter() - start


def report(name: str, tokens: float, padded: float, ours: float, *others: float) -> None:
    times = [f"{ours:.2f} s", *(f"{each:.2f} s, {each / ours:.2f}x" for each in others)]
    counts = f"{name:>16} {tokens:9.0f} {1 - tokens / padded:8.0%}"
    print(counts, *(f"{each:>20}" for each in times), flush=True)


if __name__ == "__main__":
    main()
