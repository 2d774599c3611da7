"""The records here are model-written."""

import gzip
import json
import zipfile

import openpyxl
import pytest

from jaxverify import Document, UserError
from jaxverify.cli import main
from jaxverify.data.sentences import split_sentences
from jaxverify.literature.formats import read_literature
from jaxverify.literature.sources import read_sources

TITLE = "Café salt and blood pressure"
SENTENCES = ("AIM: Salt rose by 5% (p < 0.05) & more.", "RESULTS: E. coli fell, as Li et al. say.")
FIRST, SECOND = SENTENCES
PAPER = Document(42, TITLE, SENTENCES, "42", "10.1000/a_b", 2020, ("Review",))

MEDLINE = f"""
PMID- 42
DP  - 2020 Jan
TI  - Café salt and
      blood pressure
LID - S01 [pii]
LID - 10.1000/a_b [doi]
AB  - {FIRST}
      {SECOND}
PT  - Review
"""
RIS = f"""Provider: a database

TY  - JOUR
T1  - Café <i>salt</i> and blood pressure
AB  - {FIRST}
AB  - RESULTS: E. coli fell,
as Li et al. say.
DO  - https://doi.org/10.1000/a_b
AN  - 42
DP  - NLM
Y1  - 2020/01//
M3  - Review
ER  -
"""
WEB_OF_SCIENCE = f"""FN Clarivate
VR 1.0
PT J
TI Café salt and
   blood pressure
DT Review
ID SALT; PRESSURE
AB {FIRST}
   {SECOND}
PY 2020
DI 10.1000/a_b
PM 42
ER

EF
"""
BIBTEX = rf"""% A comment
@string{{kind = "Review"}}
@Article{{42,
  Title = {{{{Caf\'{{e}} {{s}}alt and
     blood pressure}}}},
  abstract = "AIM: Salt rose by 5% (p \textless{{}} 0.05) \& more. {SECOND}",
  doi = {{10.1000/a\_b}}, pmid = 42, year = 2020, type = kind, year = 1999,
}}
"""
XML = f"""<?xml version="1.0" ?>
<!DOCTYPE PubmedArticleSet SYSTEM "missing.dtd">
<PubmedArticleSet><PubmedArticle><MedlineCitation><PMID>42</PMID><Article>
<Journal><JournalIssue><PubDate><MedlineDate>2020 Jan-Feb</MedlineDate></PubDate></JournalIssue>
</Journal><ArticleTitle>Café <i>s</i>alt and blood pressure</ArticleTitle><Abstract>
<AbstractText Label="AIM">Salt rose by 5% (<i>p</i> &lt; 0.05) &amp; more.</AbstractText>
<AbstractText>{SECOND}</AbstractText></Abstract>
<PublicationTypeList><PublicationType>Review</PublicationType></PublicationTypeList></Article>
<OtherAbstract><AbstractText>Autre.</AbstractText></OtherAbstract></MedlineCitation><PubmedData>
<ReferenceList><Reference><ArticleIdList><ArticleId IdType="doi">10.1/cited</ArticleId>
</ArticleIdList></Reference></ReferenceList>
<ArticleIdList><ArticleId IdType="doi">10.1000/a_b</ArticleId></ArticleIdList>
</PubmedData></PubmedArticle></PubmedArticleSet>
"""
CSV = f"""My search

TITLE;Abstract Note;PubMed ID;DOI;Year;Document Type
{TITLE};"{FIRST}
{SECOND}";42;10.1000/a_b;2020;Review
;;;;;
"""
TABS = "TI\tID\tAB\tPM\tDI\tPY\tDT\n"
TABS += f"{TITLE}\tSALT\t{FIRST} {SECOND}\t42\t10.1000/a_b\t2020\tReview\t\n"
BEIR = json.dumps({"_id": 42, "title": TITLE, "text": f"{FIRST} {SECOND}", **PAPER.details})
EXPORTS = {
    "medline": MEDLINE,
    "ris": RIS,
    "wos": WEB_OF_SCIENCE,
    "bibtex": BIBTEX,
    "xml": XML,
    "csv": CSV,
    "tabs": TABS,
    "beir": BEIR,
}


@pytest.fixture
def read(tmp_path):
    def documents(content, name="export.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return [each.document for each in read_sources([tmp_path / name])]

    return documents


@pytest.mark.parametrize("text", EXPORTS.values(), ids=EXPORTS)
def test_every_format_gives_the_same_paper_however_it_was_saved(read, text):
    for content in (
        text.encode(),
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.replace("\n", "\r").encode("cp1252"),
        text.encode("utf-16"),
        gzip.compress(text.encode()),
    ):
        (document,) = read(content)
        assert (document.key, document.title, document.sentences) == ("42", TITLE, SENTENCES)
        assert document.details == PAPER.details


def test_real_exports(public_data):
    expected = json.loads((public_data / "exports" / "expected.json").read_text())
    assert len(expected) == 24
    for name, facts in expected.items():
        documents = [each.document for each in read_literature(public_data / "exports" / name)]
        counts = len(documents), sum(each.has_text for each in documents)
        assert counts == (facts["records"], facts["with_abstract"]), name
        assert documents[0].title == facts["first_title"]
        text = "\n".join(" ".join(each.sentences) for each in documents)
        assert all(phrase in text for phrase in facts["abstract_must_contain"]), name


@pytest.mark.parametrize("text", [MEDLINE, RIS, WEB_OF_SCIENCE, BIBTEX, CSV.split("\n\n")[1]])
def test_convert_keeps_the_duplicates_of_joined_exports(tmp_path, capfd, monkeypatch, text):
    monkeypatch.setattr("jaxverify.cli.messages.show_progress_messages", lambda: None)
    (tmp_path / "both").write_bytes(2 * text.encode("utf-8-sig"))
    main(["convert", str(tmp_path / "both")])
    first, second = map(json.loads, capfd.readouterr().out.splitlines())
    assert first["abstract"] == list(SENTENCES)
    assert second == first | {"doc_id": "42-2"}


@pytest.mark.parametrize(
    ("text", "old", "new", "retracted"),
    [
        (MEDLINE, "PT  - Review", "PT  - Retracted Publication", True),
        (MEDLINE, "PT  - Review", "RIN - Salt J. 2021. PMID: 43", True),
        (MEDLINE, "PT  - Review", "PT  - Retraction of Publication", False),
        (XML, "</Article>", '</Article><CommentsCorrections RefType="RetractionIn"/>', True),
        (XML, "</Article>", '</Article><CommentsCorrections RefType="RetractionOf"/>', False),
        (RIS, "T1  - ", "T1  - RETRACTED ARTICLE: ", True),
        (RIS, "T1  - ", "T1  - Retracted papers on ", False),
        (RIS, "ER  -", "N1  - Journal Article\nRetracted Publication\nER  -", True),
        (WEB_OF_SCIENCE, "pressure", "pressure (Retracted article. See vol. 3)", True),
        (WEB_OF_SCIENCE, "DT Review", "DT Article; Retracted Publication", True),
        (CSV, ";Review", ";Retracted", True),
        (BEIR, '"year"', '"retracted": true, "year"', True),
        (BEIR, '"year"', '"retracted": false, "year"', False),
    ],
)
def test_retractions(read, text, old, new, retracted):
    assert old in text
    assert [each.retracted for each in read(text.replace(old, new))] == [retracted]


@pytest.mark.parametrize("cell", ["12,345,678", "12 345 678", "1.2345678E+07", "12345678.0"])
def test_a_pmid_survives_a_spreadsheets_number_format(read, cell):
    assert read(CSV.replace(";42;", f";{cell};"))[0].pmid == "12345678"


def test_an_exponent_stays_one(read):
    (document,) = read(XML.replace("5%", "10<sup>5</sup> Ca<sup>2+</sup>"))
    assert "by 10^5 Ca2+ (p" in document.sentences[0]


def test_an_unquoted_title_may_start_with_a_quotation(read):
    assert read(TABS.replace("Café", '"Café"'))[0].title == '"Café" salt and blood pressure'


def test_sentences_keep_their_abbreviations():
    sentences = ["Li et al. (2020) gave 2.5 mg vs. 1.0 mg to E. coli.", "It grew."]
    assert split_sentences(" ".join(sentences)) == sentences
    assert split_sentences(" ".join(sentences * 1000)) == sentences * 1000
    assert split_sentences("a\xa0B. Next.")[-1].endswith("Next.")


def test_text_and_markdown(read):
    (text,) = read("Salt\n\nAbstract\n\nIt raises\npressure. A lot.", "paper.txt")
    assert text == Document(
        "paper.txt", "Salt", ("Salt", "Abstract", "It raises pressure.", "A lot.")
    )
    (page,) = read(
        "# Salt\n\n- It **raises** [it](http://x)\n\n| a | b |\n|-|-|\n| 1 | 2 |", "p.md"
    )
    assert page == Document("p.md", "Salt", ("It raises it", "a; b", "1; 2"))


def pdf(*pages):
    objects = ["<</Type/Catalog/Pages 2 0 R>>", ""]
    for lines in pages:
        text = " T* ".join(f"({line}) Tj" for line in lines)
        stream = f"BT /F 9 Tf 12 TL 50 700 Td {text} ET"
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
        font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
        objects.append(f"<</Type/Page/Parent 2 0 R{font}/Contents {len(objects)} 0 R>>")
    kids = " ".join(f"{4 + 2 * each} 0 R" for each in range(len(pages)))
    objects[1] = f"<</Type/Pages/MediaBox[0 0 600 800]/Count {len(pages)}/Kids[{kids}]>>"
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, start=1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF"


def test_a_pdf_is_read_across_lines_and_pages(read):
    (paper,) = read(
        pdf(["On salt.", "See doi:10.1000/x for more. It raises pres-", "sure in"], ["adults."])
    )
    assert (paper.title, paper.doi) == ("On salt.", "10.1000/x")
    assert paper.sentences[-1] == "It raises pressure in adults."


def test_a_folder_says_what_it_passes_over(tmp_path, caplog):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / "a.ris").write_text(
        RIS + "TY  - JOUR\nAB  - [No abstract available]\nER  -"
    )
    (tmp_path / "figure.png").write_bytes(b"\x89PNG\0\0\0\1\2")
    (tmp_path / "settings.json").write_text(json.dumps({"a": 1}, indent=2))
    with zipfile.ZipFile(tmp_path / "draft.docx", "w") as archive:
        archive.writestr("word/document.xml", "")
    (tmp_path / ".hidden.txt").write_text("Hidden.")
    assert [each.document.has_text for each in read_sources([tmp_path])] == [True, False]
    assert "1 of 2 records have no abstract" in caplog.text
    assert caplog.text.count("Not read: ") == 3 and "figure.png" in caplog.text


REFUSED = {
    "no abstract in any of its 1 records. Export again": "PMID,Title,Publication Year\n1,A,2020",
    "is in PubMed's Abstract or Summary format": "1. J Salt. 2020.\n\nA.\n\nPMID: 42\n",
    "is in EndNote's tagged format": "%0 Journal Article\n%X A.",
    "line 1: this BibTeX entry cannot be read": "@article{a,\n abstract = {Open {brace},\n",
    "line 15: a record ends here that has no first line": RIS + "AB  - Lost.\nER  -\n",
    "is damaged XML": XML[:-30],
    "not PubMed's XML": '<?xml version="1.0"?><xml><records/></xml>',
    "declares XML entities": XML.replace('"missing.dtd"', '"x" [<!ENTITY a SYSTEM "secret">]'),
    "record 1: over the limit": XML.replace("Autre.", "a" * 21_000_000),
    "line 1: over the limit": "a" * 3_000_000,
    "line 2: over the limit": MEDLINE + "      more words\n" * 200_000,
    "cut short": gzip.compress(RIS.encode())[:-20],
    "line 4: the PMID 1.23E.07 was rounded": CSV.replace(";42;", ";1.23E+07;"),
    "has no text layer": pdf([]),
    "is empty": "\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_file_that_cannot_be_read_whole_is_refused(read, message):
    with pytest.raises(UserError, match=message):
        read(REFUSED[message])


def test_archives_may_expand_only_so_far(read, tmp_path):
    with pytest.raises(UserError, match="over 100 times its size"):
        read(gzip.compress(RIS.encode() + (b" " * 9999 + b"\n") * 5000, 1))
    openpyxl.Workbook().save(path := tmp_path / "book.xlsx")
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 40_000_000)
    with pytest.raises(UserError, match="over 100 times its size"):
        read(path.read_bytes())
