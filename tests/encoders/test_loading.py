import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

from jaxverify.encoders import TuningConfig, load_encoder
from jaxverify.encoders.tokenizer import load_tokenizer
from jaxverify.encoders.torch_file import read_torch_file
from jaxverify.errors import UserError
from tests import tiny

both_formats = pytest.mark.parametrize("zipped", [True, False], ids=["zip", "legacy"])


@pytest.fixture
def folder(bert_folder, tmp_path):
    return shutil.copytree(bert_folder, tmp_path / "encoder")


@both_formats
def test_torch_files_with_views_and_shared_storage(zipped, tmp_path):
    matrix = torch.arange(12.0).reshape(3, 4)
    tensors = {
        "matrix": matrix,
        "transposed": matrix.T,
        "corner": matrix[1:, 2:],
        "parameter": torch.nn.Parameter(matrix * 2),
        "half": matrix.half(),
        "bfloat16": matrix.bfloat16(),
        "expanded": torch.arange(3).expand(2, -1),
        "scalar": torch.tensor(7),
    }
    torch.save(tensors, tmp_path / "file", _use_new_zipfile_serialization=zipped)
    loaded = read_torch_file(tmp_path / "file")
    assert {name: each.astype(float).tolist() for name, each in loaded.items()} == {
        name: each.tolist() for name, each in tensors.items()
    }


class CreatesAFile:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@both_formats
def test_pickled_code_is_refused_and_not_run(zipped, folder):
    payload = {"weight": CreatesAFile(folder / "marker")}
    torch.save(payload, folder / "pytorch_model.bin", _use_new_zipfile_serialization=zipped)
    with pytest.raises(UserError, match="holds code"):
        load_encoder(str(folder))
    assert not (folder / "marker").exists()


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-100], lambda _: b"", lambda _: pickle.dumps(1)]
)
def test_a_damaged_file_is_named(damage, folder):
    path = folder / "pytorch_model.bin"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(UserError, match=r"pytorch_model\.bin cannot be read"):
        load_encoder(str(folder))


@pytest.mark.parametrize(
    ("name", "tensor", "message"),
    [
        (
            "bert.encoder.layer.1.output.dense.bias",
            None,
            "missing weights: 'layers.1.contract.bias'",
        ),
        ("bert.encoder.adapter.weight", torch.ones(2), "unknown weights: 'bert.encoder.adapter"),
        ("bert.encoder.layer.2.output.dense.bias", torch.ones(32), "unknown weights: .*layer.2"),
        ("bert.encoder.layer.1.output.dense.bias", torch.ones(5), r"has shape \(5,\)"),
    ],
)
def test_weights_must_match_exactly(name, tensor, message, folder):
    tensors = torch.load(folder / "pytorch_model.bin", weights_only=False) | {name: tensor}
    torch.save({k: v for k, v in tensors.items() if v is not None}, folder / "pytorch_model.bin")
    with pytest.raises(UserError, match=message):
        load_encoder(str(folder))


def test_bfloat16_safetensors(nli_folder, tmp_path):
    shutil.copy(nli_folder / "config.json", tmp_path)
    tensors = safetensors.torch.load_file(nli_folder / "model.safetensors")
    tensors = {name: each.bfloat16() for name, each in tensors.items()}
    safetensors.torch.save_file(tensors, tmp_path / "model.safetensors")
    np.testing.assert_array_equal(
        load_encoder(str(tmp_path)).embeddings.words.embedding[...],
        tensors["deberta.embeddings.word_embeddings.weight"].float(),
    )


@pytest.mark.parametrize(
    "change", [{"model_type": "gpt2"}, {"hidden_act": "relu"}, {"model_type": "deberta-v2"}]
)
def test_other_architectures_are_refused(change, folder):
    (folder / "config.json").write_text(json.dumps(tiny.SIZES | change))
    with pytest.raises(UserError, match="does not describe a BERT, RoBERTa or DeBERTa-v3"):
        load_encoder(str(folder))


def test_more_frozen_layers_than_there_are(bert_folder):
    with pytest.raises(UserError, match="has 2 layers"):
        load_encoder(str(bert_folder), TuningConfig(frozen_layers=3))


def test_a_missing_encoder_names_the_flag(tmp_path):
    with pytest.raises(UserError, match=r"--config\.encoder=FOLDER"):
        load_encoder(str(tmp_path / "nowhere"))


def test_a_bare_vocabulary_is_lower_cased_and_special_tokens_stay_text(bert_folder):
    (ids,) = load_tokenizer(bert_folder).encode(["Blood PRESSURE [SEP]"])
    assert [tiny.VOCABULARY[each] for each in ids] == ["blood", "pressure", "[", "[UNK]", "]"]
