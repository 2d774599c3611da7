import openpyxl
import pytest

from jaxverify import Document, Query, UserError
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
        ("id,sentence\n1,A", "no header row that names `claim`.*must end in .txt"),
        ("id,claim\n1,Salt, in excess, harms", "line 2: 4 cells under a header of 2"),
        ('id,claim\n1,"Salt\n2,Tea', "line 2: a quotation mark is out of place"),
        ("claim,Claim\nA,B", "two columns are named 'claim'"),
        ('{"claim": "A"}\n{"text": "B"}', "line 2: .*missing required field `claim`"),
        ('{"claim": "A", "doc_ids": [[3]]}', "line 1: `doc_ids`"),
    ],
)
def test_a_bad_claims_file_is_refused_with_the_line(tmp_path, content, message):
    (tmp_path / "claims.csv").write_text(content)
    with pytest.raises(UserError, match=message):
        read_queries(tmp_path / "claims.csv")


TABLE = [
    Query("Café, in excess, harms.", 7, (3, "smith 2020")),
    Query("Tea helps.", "b", ("PMID:42", "10.1002/x3.0.CO;2-E")),
    Query("Salt harms."),
]
CSV = 'id,claim,doc_ids,pmid,doi\n7,"{0}",3; smith 2020,,\nb,{1},,42,{3}\n,{2},,,\n'
EXCEL = 'Claims\n\nID;CLAIM;Doc IDs;PMID;DOI\n7;{0};3, smith 2020\n;;\nb;{1};;42.0;"{3}"\n;{2}'
TABS = "id\tclaim\tdoc_id\tpmid\tdoi\r7\t{0}\t[3, 'smith 2020']\rb\t{1}\t\t42\t{3}\r\t{2}"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [(CSV, "utf-8-sig"), (EXCEL.replace("\n", "\r\n"), "cp1252"), (TABS, "utf-16")],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    content = text.format(*(each.claim for each in TABLE), TABLE[1].doc_ids[1])
    (tmp_path / "claims.txt").write_bytes(content.encode(encoding))
    assert read_queries(tmp_path / "claims.txt") == TABLE


def test_a_workbook_is_read_from_the_sheet_with_the_header(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on this file"])
    sheet = book.create_sheet("Data")
    for row in (["Claims"], [], [None, "Id", "Claim", "PMID"], [None, 7.0, "Tea helps.", 42.0]):
        sheet.append(row)
    book.save(tmp_path / "claims.csv")
    assert read_queries(tmp_path / "claims.csv") == [Query("Tea helps.", 7, ("PMID:42",))]


def test_one_column_keeps_its_commas(tmp_path):
    (tmp_path / "claims.csv").write_text('Claims\nclaim\nA, B; C\n"D, E"\n')
    assert read_queries(tmp_path / "claims.csv") == [Query("A, B; C"), Query("D, E")]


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
