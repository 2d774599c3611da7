import pytest

from jaxverify import Document, Query, UserError
from jaxverify.data.library import load_library
from jaxverify.data.queries import read_queries
from tests import tiny


def test_gold_fields_are_ignored(tmp_path):
    lines = [
        {"claim": "A", "evidence": "nonsense", "cited_doc_ids": [1]},
        {"id": "b", "claim": "B", "doc_ids": [1, "x"]},
        {"claim": "C", "doc_ids": "12"},
    ]
    assert read_queries(tiny.write_jsonl(tmp_path / "claims.jsonl", lines)) == [
        Query("A"),
        Query("B", "b", (1, "x")),
        Query("C", doc_ids=("12",)),
    ]


def test_a_text_file_has_one_claim_per_line(tmp_path):
    (tmp_path / "claims.TXT").write_bytes("\ufeffCafé helps.\r\n\r\nTea helps.".encode())
    assert read_queries(tmp_path / "claims.TXT") == [Query("Café helps."), Query("Tea helps.")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n", "holds no claims"),
        ("id,claim\n1,A", "line 1: expected JSON"),
        ('{"claim": "A"}\n{"text": "B"}', "line 2: .*missing required field `claim`"),
        ('{"claim": "A", "doc_id": 3}', "line 1: .*`doc_ids`"),
        ('{"claim": "A", "DOC_IDS": [3]}', "line 1: .*`doc_ids`"),
    ],
)
def test_a_bad_claims_file_is_refused_with_the_line(tmp_path, content, message):
    (tmp_path / "claims.csv").write_text(content)
    with pytest.raises(UserError, match=message):
        read_queries(tmp_path / "claims.csv")


def test_sources_are_joined_and_a_repeated_document_counts_once(tmp_path, caplog):
    line = {"doc_id": 1, "title": "T", "abstract": ["A."], "pmid": 55}
    path = tiny.write_jsonl(tmp_path / "corpus.jsonl", [line, {"doc_id": 2, "abstract": [" "]}])
    corpus = load_library([path, str(tmp_path), Document("x", "U", ["B."])])
    assert list(corpus) == ["1", "2", "x"]
    assert corpus["1"].link == "https://pubmed.ncbi.nlm.nih.gov/55/"
    assert "1 of 3 documents have no abstract" in caplog.text


def test_two_documents_cannot_share_an_id(tmp_path):
    path = tiny.write_jsonl(tmp_path / "a.jsonl", [{"doc_id": 1, "abstract": ["A."]}])
    with pytest.raises(UserError, match=r"doc_id '1' names one document in .*a\.jsonl and another"):
        load_library([path, Document("1", "", ["B."])])


@pytest.mark.parametrize(
    ("identifiers", "link"),
    [
        ({"pmid": "PMID: 42", "doi": "10.1/x"}, "https://pubmed.ncbi.nlm.nih.gov/42/"),
        ({"pmid": "PMC42"}, None),
        ({"doi": "https://doi.org/10.1000/a%3Cb"}, "https://doi.org/10.1000/a%3Cb"),
        ({"doi": "n/a"}, None),
    ],
)
def test_links_come_from_identifiers(identifiers, link):
    assert Document(1, "", ["A."], **identifiers).link == link
