"""The Flax encoders against transformers' PyTorch models."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
import transformers

from jaxverify.encoders import Encoder, Tokens, load_encoder
from jaxverify.encoders.source import find_encoder
from jaxverify.encoders.tokenizer import load_tokenizer, pad_windows
from jaxverify.errors import UserError
from tests import tiny

encode = jax.jit(Encoder.__call__)


def random_tokens(config, length):
    random = np.random.RandomState(0)
    mask = np.arange(length) < np.array([[length], [length // 3]])
    ids = np.where(mask, random.randint(5, config.vocab_size, mask.shape), config.pad_token_id)
    return Tokens(ids, random.randint(max(config.type_vocab_size, 1), size=mask.shape), mask)


def assert_same_outputs(encoder, reference, tokens):
    with torch.no_grad():
        expected = reference(
            input_ids=torch.tensor(tokens.ids).long(),
            token_type_ids=torch.tensor(tokens.type_ids).long(),
            attention_mask=torch.tensor(tokens.mask).long(),
            output_hidden_states=True,
        )
    last = np.asarray(encode(encoder, tokens))
    for ours, theirs in [
        (encoder.lower(tokens), expected.hidden_states[0]),
        (last, expected.hidden_states[-1]),
    ]:
        np.testing.assert_allclose(
            ours[tokens.mask], theirs.numpy()[tokens.mask], atol=1e-4, rtol=0
        )
    if hasattr(encoder, "classifier"):
        np.testing.assert_allclose(
            encoder.classifier(last[:, 0]), expected.logits, atol=1e-4, rtol=0
        )


@pytest.mark.parametrize(
    ("family", "length"),
    [("bert", 512), ("roberta", 512), ("deberta-v2", 37), ("deberta-v2", 1100)],
)
def test_random_weights(family, length, tmp_path):
    reference = tiny.torch_model(family)
    reference.save_pretrained(tmp_path)
    encoder = load_encoder(str(tmp_path), with_classifier=True)
    assert_same_outputs(encoder, reference, random_tokens(encoder.config, length))


def test_a_folder_laid_out_like_pubmedbert(bert_folder):
    encoder = load_encoder(str(bert_folder))
    reference = tiny.torch_model("bert", transformers.AutoModelForPreTraining)
    assert_same_outputs(encoder, reference, random_tokens(encoder.config, 40))


@pytest.mark.parametrize(
    ("name", "repeats"),
    [
        ("cross-encoder/ms-marco-MiniLM-L6-v2", 5),
        ("cross-encoder/nli-MiniLM2-L6-H768", 5),
        ("cross-encoder/nli-deberta-v3-xsmall", 40),  # Past 512 tokens.
    ],
)
def test_published_models_from_text(name, repeats):
    try:
        source = find_encoder(name)
    except UserError as error:
        pytest.skip(str(error))
    long = " ".join(["Aspirin (75 mg) lowered IL-6 levels in naïve T cells."] * repeats)
    pairs = [(long, "Aspirin reduces inflammation."), ("It rains.", "It is dry.")]
    tokenizer = load_tokenizer(source.folder)
    windows = [tokenizer.join(*tokenizer.encode(pair))[0] for pair in pairs]
    reference_tokenizer = transformers.AutoTokenizer.from_pretrained(source.folder)
    for window, (first, second) in zip(windows, pairs, strict=True):
        expected = reference_tokenizer(f" {first}", f" {second}", return_token_type_ids=True)
        assert window.ids.tolist() == expected["input_ids"]
        assert window.type_ids.tolist() == expected["token_type_ids"]

    reference = transformers.AutoModelForSequenceClassification.from_pretrained(
        source.folder, dtype=torch.float32
    )
    tokens = pad_windows(windows, 2, len(windows[0].ids))
    assert_same_outputs(load_encoder(source, with_classifier=True), reference, tokens)


def test_bfloat16_is_close_to_float32(nli_folder):
    exact, half = (
        load_encoder(str(nli_folder), dtype=each) for each in (jnp.float32, jnp.bfloat16)
    )
    tokens = random_tokens(exact.config, 40)
    states = encode(half, tokens)
    assert 1e-4 < np.abs(states - encode(exact, tokens)).mean() < 0.03


def test_absolute_positions_are_never_clipped(bert_folder):
    encoder = load_encoder(str(bert_folder))
    with pytest.raises(ValueError, match="513 tokens"):
        encoder(random_tokens(encoder.config, 513))
