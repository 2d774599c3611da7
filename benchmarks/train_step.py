"""Times the training step of configs/prune.py beside the same encoder's in PyTorch.

    python benchmarks/train_step.py [--encoder NAME] [--data-dir FOLDER] [--batches N]

Both sides take turns on the same SciFact batches, on the CPU, in float32, with dropout, gradient
accumulation, clipping and AdamW. PyTorch has the easier job: it trains the encoder under one linear
layer, without the evidence graph, and pads only to the longest window of each micro-batch.
"""

import argparse
import runpy
import time
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
import torch
import transformers

from jaxverify.devices import rows_per_device
from jaxverify.encoders import Tokens
from jaxverify.encoders.source import find_encoder
from jaxverify.placement import Examples
from jaxverify.prune.task import PruneTask
from jaxverify.training.trainer import Trainer


def real_windows(examples: Examples) -> Tokens:
    """All of a step's windows, less those that are only padding."""
    inputs = (examples.to_example(each, examples.shape)[0] for each in examples.items)
    tokens = jax.tree.map(lambda *rows: np.concatenate(rows), *(each.tokens for each in inputs))
    return jax.tree.map(lambda leaf: leaf[tokens.mask.any(1)], tokens)


def pytorch_step(folder: Path, micro_batch_tokens: int) -> Callable[[Examples], None]:
    model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32).train()
    head = torch.nn.Linear(model.config.hidden_size, 1)
    parameters = [*model.parameters(), *head.parameters()]
    optimizer = torch.optim.AdamW(parameters, lr=1e-5, fused=True)

    def step(examples: Examples) -> None:
        rows = rows_per_device(examples.shape._replace(windows=1), micro_batch_tokens)
        columns = (torch.tensor(leaf).long().split(rows) for leaf in real_windows(examples))
        for ids, type_ids, mask in zip(*columns, strict=True):
            used = int(mask.sum(1).max())
            states = model(
                input_ids=ids[:, :used],
                token_type_ids=type_ids[:, :used],
                attention_mask=mask[:, :used],
            ).last_hidden_state
            head(states).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        optimizer.zero_grad()

    return step


def seconds(step: Callable[[Examples], None], examples: Examples) -> float:
    start = time.perf_counter()
    step(examples)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description="Times a training step beside PyTorch's.")
    parser.add_argument("--encoder", default="google-bert/bert-base-uncased")
    parser.add_argument("--data-dir", help="default: download SciFact")
    parser.add_argument("--batches", type=int, default=4)
    parser.add_argument("--pytorch-micro-batch-tokens", type=int, default=1024)
    arguments = parser.parse_args()
    jax.config.update("jax_platforms", "cpu")

    config = runpy.run_path(str(Path(__file__).parents[1] / "configs" / "prune.py"))["get_config"]()
    config.encoder, config.data_dir = arguments.encoder, arguments.data_dir
    task = PruneTask(config.to_dict())
    trainer = Trainer(task)
    batches = list(task.batches(trainer.model, range(arguments.batches)))

    def ours(examples: Examples) -> None:
        jax.block_until_ready((list(trainer.steps(iter([examples]))), trainer.state))

    theirs = pytorch_step(
        find_encoder(arguments.encoder).folder, arguments.pytorch_micro_batch_tokens
    )
    theirs(batches[0])
    for examples in {each.shape: each for each in batches}.values():
        ours(examples)  # Compiles.

    print("windows x length   tokens   jaxverify   PyTorch   speed-up")
    totals = np.zeros(3)
    for examples in batches:
        row = (
            int(np.count_nonzero(real_windows(examples).mask)),
            seconds(ours, examples),
            seconds(theirs, examples),
        )
        report(f"{examples.shape.windows} x {examples.shape.length}", *row)
        totals += row
    report("all", *totals)


def report(name: str, tokens: float, ours: float, theirs: float) -> None:
    print(
        f"{name:>16} {tokens:8.0f} {ours:9.1f} s {theirs:7.1f} s {theirs / ours:9.2f}x", flush=True
    )


if __name__ == "__main__":
    main()
