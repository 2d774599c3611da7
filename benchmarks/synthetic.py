"""An encoder with random weights, and made-up data shaped like SciFact's. Nothing is downloaded."""

from pathlib import Path

import numpy as np
import transformers

from jaxverify.files import write_jsonl

_SPECIAL = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
_WORDS = [f"w{number}" for number in range(30_522 - len(_SPECIAL))]


def save_encoder(folder: Path, layers: int, width: int) -> None:
    """BERT-base has 12 layers, 768 wide. Each of the made-up words is one token."""
    config = transformers.BertConfig(
        num_hidden_layers=layers,
        hidden_size=width,
        intermediate_size=4 * width,
        num_attention_heads=max(width // 64, 1),
    )
    transformers.BertModel(config).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join((*_SPECIAL, *_WORDS)))


def save_data(folder: Path, claims: int) -> None:
    """Abstracts have about 9 sentences of 34 tokens, and 7 claims in 10 have evidence."""
    random = np.random.RandomState(0)

    def text(typical: int) -> str:
        # Few enough words that every claim retrieves a full pool of negatives.
        drawn = random.randint(2000, size=1 + int(random.lognormal(np.log(typical), 0.4)))
        return " ".join(_WORDS[each] for each in drawn)

    lengths = 1 + random.lognormal(np.log(8), 0.35, size=2 * claims).astype(int)
    corpus = (
        {"doc_id": number, "title": text(16), "abstract": [text(31) for _ in range(length)]}
        for number, length in enumerate(lengths)
    )
    write_jsonl(folder / "corpus.jsonl", corpus)
    rationales = [{"sentences": [0], "label": "SUPPORT"}]
    rows = [
        {"id": n, "claim": text(17), "evidence": {str(n): rationales} if n % 10 < 7 else {}}
        for n in range(claims)
    ]
    for split in ("train", "dev"):
        write_jsonl(folder / f"claims_{split}.jsonl", rows)
