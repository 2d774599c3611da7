import json
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from jaxverify import Document, UserError
from jaxverify.data.dataset import SAMPLE_FOLDER
from jaxverify.data.scifact import read_claims, read_corpus
from jaxverify.literature.sources import read_sources
from jaxverify.retrieval.indexing import add_to_index
from jaxverify.retrieval.library import Library
from jaxverify.retrieval.retriever import RetrievalConfig
from tests import tiny

SAMPLE = list(read_corpus(SAMPLE_FOLDER / "corpus.jsonl").values())
BY_DOI = {"title": "Salt", "abstract": "Salt harms.", "doi": "10.1/A", "year": 2020}
BY_PMID = {"title": "Salt.", "abstract": "Salt harms a lot.", "pmid": 42}
BY_BOTH = {"abstract": "Salt.", "pmid": "42", "doi": "https://doi.org/10.1/a", "retracted": True}


def library(*sources):
    return Library(sources, RetrievalConfig("bm25"))


def index(folder, *files):
    add_to_index(folder, read_sources(files))
    return folder


@pytest.fixture
def file(tmp_path):
    return lambda name, *rows: tiny.write_jsonl(tmp_path / f"{name}.jsonl", rows)


@pytest.fixture(params=["files", "one index", "an extended index", "indexes and a file"])
def together(request, tmp_path):
    """Each way to search several files."""

    def join(*files):
        match request.param:
            case "one index":
                files = [index(tmp_path / "index", *files)]
            case "an extended index":
                files = [index(tmp_path / "index", each) for each in files][-1:]
            case "indexes and a file":
                files = [*(index(each.with_suffix(""), each) for each in files[:-1]), files[-1]]
        return library(*files)

    return join


def test_a_paper_counts_once_with_all_that_is_known_of_it(together, file):
    found = together(file("a", BY_DOI), file("b", BY_PMID), file("c", BY_BOTH))
    (paper,) = found.top("salt", 5)
    assert (paper.sentences, paper.year, paper.retracted) == (("Salt harms a lot.",), 2020, True)
    assert found.top_or_all("tea", 5) == [paper]
    for citation in (42, "PMID: 42", "10.1/A", "doi:10.1/a"):
        assert found.cited(citation) == paper
    with pytest.raises(UserError, match="unknown doc_id 43"):
        found.cited(43)


def test_a_record_without_an_abstract_can_still_retract_its_paper(together, file):
    notice = {"title": "RETRACTED: Salt", "pmid": 42}
    found = together(file("a", BY_PMID), file("b", notice, {"abstract": "Tea."}))
    assert [each.retracted for each in found.top("salt", 5)] == [True]


def test_two_documents_cannot_share_a_given_id(together, file):
    files = [file(name, {"doc_id": 1, "abstract": [f"Salt {name}."]}) for name in ("up", "down")]
    with pytest.raises(UserError, match="doc_id 1 names one document in"):
        together(*files).top("salt", 5)


def test_records_without_ids_get_their_own(together, file):
    one, two = {"abstract": "Salt harms."}, {"abstract": "Salt helps."}
    found = together(file("a", one), file("b", two, one)).top("salt", 5)
    assert len({each.key for each in found}) == len(found) == 2


def test_a_long_paper_is_found_by_its_best_passage(together, file):
    filler = [text for each in SAMPLE for text in each.sentences] * 8
    paper = {"doc_id": "long", "abstract": [*filler, "Zinc lozenges shorten colds.", *filler]}
    rival = {"doc_id": "short", "abstract": ["Zinc is a metal."]}
    others = [{"doc_id": each.doc_id, "abstract": each.sentences} for each in SAMPLE]
    found = together(file("a", paper, rival, *others), file("b", BY_DOI))
    assert [each.key for each in found.top("Zinc lozenges shorten colds", 2)] == ["long", "short"]
    assert len(found.top("blood pressure trial", 3)) == 3


def test_an_index_ranks_as_the_files_do(tmp_path):
    stored, files = library(index(tmp_path / "index", SAMPLE_FOLDER)), library(SAMPLE_FOLDER)
    for claim in read_claims(SAMPLE_FOLDER / "claims_dev.jsonl"):
        (best,) = files.top(claim.text, 1)
        assert stored.top(claim.text, 1) == [best]
        assert stored.standing(claim.text, best) == pytest.approx(
            files.standing(claim.text, best), rel=0.03
        )
    assert stored.idf("salt") == pytest.approx(files.idf("salt"))


def test_adding_the_same_file_again_adds_nothing(tmp_path, file):
    files = [SAMPLE_FOLDER, file("a", BY_DOI, {"abstract": "Tea."})]
    assert add_to_index(tmp_path / "index", read_sources(files)) == (26, 26)
    assert add_to_index(tmp_path / "index", read_sources(files)) == (0, 26)


@pytest.mark.parametrize("name", ["papers", "papers/thesis.txt"])
def test_only_an_index_is_written_into(tmp_path, name):
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers" / "thesis.txt").write_text("Years of work.")
    with pytest.raises(UserError, match="exists and is not an index"):
        index(tmp_path / name, SAMPLE_FOLDER)
    assert [each.read_text() for each in tmp_path.rglob("*.*")] == ["Years of work."]


KILL_BEFORE_COMMIT = """
import os, sys
from jaxverify.retrieval import indexing
rows = indexing._rows
def rows_then_die(entries):
    yield from rows(entries)
    os.kill(os.getpid(), 9)
indexing._rows = rows_then_die
"""


@pytest.mark.parametrize("failure", ["killed", "full disk", "bad file"])
def test_a_failed_run_leaves_the_index_as_it_was(tmp_path, file, failure):
    folder = index(tmp_path / "index", file("a", BY_PMID))
    more = file("b", BY_BOTH, *({"abstract": f"Salt {n**9}."} for n in range(1500)))
    files = [more, tmp_path / "missing"] if failure == "bad file" else [more]
    script = KILL_BEFORE_COMMIT * (failure == "killed")
    if failure == "full disk":
        script = f"import resource; resource.setrlimit({resource.RLIMIT_FSIZE}, (9000, 9000))"
    script += "\nfrom jaxverify.cli import main; main()"
    command = [sys.executable, "-B", "-c", script, "index", *files, "--output", folder]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == (-9 if failure == "killed" else 1)
    assert "Traceback" not in result.stderr
    assert [each.retracted for each in library(folder).top("salt", 5)] == [False]
    assert add_to_index(folder, read_sources([more])) == (1500, 1501)
    assert library(folder).cited(42).retracted


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "formats" / "index_v1", tmp_path / "index")


def test_a_version_1_index_opens_whole_and_can_be_extended(released, file):
    paper = Document("10.1/A", "Salt", ("Salt harms.",), "42", "10.1/A", 2020, (), True)
    assert library(released).top("harming", 5) == [library(released).cited(42)] == [paper]
    assert add_to_index(released, read_sources([file("a", BY_PMID, {"abstract": "Tea."})])) == (
        1,
        2,
    )


def test_a_newer_or_damaged_index_is_refused(released):
    for each in released.glob("segments/*.idx"):
        each.write_bytes(b"damaged")
    with pytest.raises(UserError, match="cannot be read"):
        library(released)
    (released / "jaxverify-index.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(UserError, match="Upgrade jaxverify"):
        library(released)
