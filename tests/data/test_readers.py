import json
import shutil

import pytest

from jaxverify.data.dataset import SAMPLE_FOLDER, load_dataset, split_by_document
from jaxverify.data.records import Claim
from jaxverify.errors import UserError


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SAMPLE_FOLDER, tmp_path / "data")


def claim(evidence=None, **fields):
    return json.dumps({"id": 999, "claim": "Salt is bad.", "evidence": evidence or {}, **fields})


def rationale(label="SUPPORT", sentences=(0,)):
    return {"label": label, "sentences": sentences}


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("claims_train", '{"id": 999, "claim": "Salt', "truncated"),
        ("claims_train", "id,claim", "malformed"),
        (
            "claims_train",
            claim({"1": [rationale(sentences=[5])]}),
            "sentence index 5 is out of range",
        ),
        ("claims_train", claim({"1": [rationale(sentences=[-1])]}), ">= 0"),
        ("claims_train", claim({"1": [rationale(sentences=[])]}), "lists no sentences"),
        ("claims_train", claim({"404": [rationale()]}), "unknown document '404'"),
        ("claims_train", claim(cited_doc_ids=[404]), "unknown document '404'"),
        ("claims_dev", claim({"1": [rationale("MAYBE")]}), "unknown label 'MAYBE'"),
        ("claims_dev", claim({"1": [rationale(), rationale("CONTRADICT")]}), "labelled both"),
        ("claims_dev", '{"id": 999, "claim": "Salt.", "Evidence": {}}', "no `evidence` field"),
        ("claims_dev", claim(claim=" "), "the claim is empty"),
        ("claims_train", claim(id="1"), "already used"),
        ("corpus", '{"doc_id": 99, "title": "T", "abstract": "Not a list."}', "abstract"),
        ("corpus", '{"doc_id": 1, "title": "T", "abstract": []}', "already used"),
    ],
)
def test_bad_data_names_the_file_the_line_and_the_cause(name, line, cause, folder):
    path = folder / f"{name}.jsonl"
    path.write_text("\n".join([*path.read_text().splitlines()[:2], "", line]))
    with pytest.raises(UserError, match=rf"{name}\.jsonl, line 4: .*{cause}"):
        load_dataset(str(folder), 0)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\n" + text.replace("\n", "\n \n"),
        lambda text: text.rstrip(),
        lambda text: text.replace("SUPPORT", "Support"),
    ],
)
def test_files_as_people_save_them(resave, folder):
    for path in folder.glob("*.jsonl"):
        path.write_bytes(resave(path.read_text()).encode())
    clean, resaved = load_dataset(str(SAMPLE_FOLDER), 0.2), load_dataset(str(folder), 0.2)
    assert (resaved.corpus, resaved.splits) == (clean.corpus, clean.splits)


def test_another_encoding_is_named_as_the_cause(folder):
    (folder / "corpus.jsonl").write_text((folder / "corpus.jsonl").read_text(), encoding="utf-16")
    with pytest.raises(UserError, match="line 1: not UTF-8"):
        load_dataset(str(folder), 0)


def test_a_missing_file_names_the_flag(tmp_path):
    with pytest.raises(UserError, match=r"corpus\.jsonl does not exist.*--config\.data_dir"):
        load_dataset(str(tmp_path), 0)


def test_the_validation_split_shares_no_abstract_with_training():
    # Each three claims are chained together by the abstracts that they cite.
    cited = [("a{}",), ("a{}", "b{}"), ("b{}",)]
    claims = [
        Claim(n, "text", {}, tuple(each.format(n // 3) for each in cited[n % 3])) for n in range(60)
    ]
    train, validation = split_by_document(claims, 0.25)
    assert (len(train), len(validation)) == (45, 15)
    assert not {key for each in train for key in each.cited} & {
        key for each in validation for key in each.cited
    }
    assert split_by_document(claims, 0) == (claims, [])


def test_scifact_loads_whole(public_data):
    data = load_dataset(str(public_data / "scifact"), 0.15)
    sizes = {name: len(claims) for name, claims in data.splits.items()}
    assert (len(data.corpus), sizes) == (
        5183,
        {"train": 688, "validation": 121, "dev": 300, "test": 300},
    )
