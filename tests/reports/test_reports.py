import csv
import io
import json
import re
from html.parser import HTMLParser

import pytest

from jaxverify.data.records import LABELS, Document, PrunedGraph
from jaxverify.reports.graph import NODE_RADIUS, draw
from jaxverify.reports.html import html_report
from jaxverify.reports.jsonl import jsonl_report, scifact_report
from jaxverify.reports.table import csv_report
from jaxverify.reports.text import Style, text_report
from jaxverify.results import Abstract, Evidence, Result, Results, Sentence

HOSTILE = '=1+1 <script>alert("x")</script>\x1b[2J\x9b31m\u202e\r\nVerdict: SUPPORT'
GRAPH = PrunedGraph([0, 2], [[0.0, 0.5], [0.0, 0.0]])


def evidence(document, label, probabilities, indices):
    sentences = tuple(Sentence(index, document.sentences[index], 0.75) for index in indices)
    return Evidence(
        document, dict(zip(LABELS, probabilities, strict=True)), label, sentences, GRAPH
    )


@pytest.fixture
def results():
    first = Document(7, "Salt trial", ("Aim.", "Method.", "Pressure rose."), pmid="123")
    second = Document("b", "Salt cohort", ("No change.", "Method.", "End."), doi="10.1000/a<b")
    sides = (
        evidence(second, "CONTRADICT", (0.02, 0.9, 0.08), [0]),
        evidence(first, "SUPPORT", (0.8, 0.05, 0.15), [2, 0]),
    )
    return [
        Result(4, "Salt raises blood pressure.", sides, (), 2, 3),
        Result("x", "Cats like salt.", (), (Abstract(first, None),), 0),
    ]


@pytest.fixture
def hostile():
    document = Document(HOSTILE, HOSTILE, (HOSTILE,) * 3, doi=f"javascript:10.1/{HOSTILE}")
    found = evidence(document, "SUPPORT", (0.8, 0.1, 0.1), [0])
    return [
        Result(HOSTILE, HOSTILE, (found,), (), 1),
        Result(-2, f" \t{HOSTILE}", (), (Abstract(document, None),), 0),
    ]


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.texts.append((self.tags[-1:], data.strip()))

    def inside(self, tag):
        return [text for tags, text in self.texts if tags == [tag] and text]


def test_text_shows_both_sides_and_the_closest_abstracts(results):
    assert "".join(text_report(results)) == (
        "Claim:   Salt raises blood pressure.\n"
        "Verdict: MIXED  2 abstracts read: 1 supports, 1 contradicts. "
        "3 more looked relevant; raise top-k to read further.\n\n"
        "  SUPPORT 80%  Salt trial [7] https://pubmed.ncbi.nlm.nih.gov/123/\n"
        "    > Aim.\n"
        "    > Pressure rose.\n\n"
        "  CONTRADICT 90%  Salt cohort [b] https://doi.org/10.1000/a%3Cb\n"
        "    > No change.\n\n"
        "Claim:   Cats like salt.\n"
        "Verdict: NOT_ENOUGH_INFO  0 abstracts read: none looked relevant.\n\n"
        "  Closest abstracts:\n"
        "    - Salt trial [7] https://pubmed.ncbi.nlm.nih.gov/123/\n"
    )


def test_a_terminal_gets_colour_and_lines_that_fit(results):
    text = "".join(text_report(results, Style(colour=True, width=60)))
    assert "\x1b[1;33mMIXED\x1b[0m" in text
    assert max(map(len, re.sub(r"\x1b\[[\d;]+m", "", text).splitlines())) <= 60


def test_jsonl_keeps_ids_as_given(results):
    first, second = map(json.loads, jsonl_report(results))
    assert (first["id"], first["verdict"], second["id"]) == (4, "MIXED", "x")
    assert [each["doc_id"] for each in first["evidence"]] == ["b", 7]
    assert first["evidence"][0] == {
        "doi": "10.1000/a<b",
        "doc_id": "b",
        "title": "Salt cohort",
        "link": "https://doi.org/10.1000/a%3Cb",
        "label": "CONTRADICT",
        "probabilities": {"SUPPORT": 0.02, "CONTRADICT": 0.9, "NOT_ENOUGH_INFO": 0.08},
        "sentences": [{"index": 0, "text": "No change.", "probability": 0.75}],
    }
    assert (second["evidence"], second["closest"][0]["doc_id"]) == ([], 7)


def test_the_leaderboard_format_keeps_sentences_in_order_of_confidence(results):
    first, second = map(json.loads, scifact_report(results))
    assert first["evidence"]["7"] == {"label": "SUPPORT", "sentences": [2, 0]}
    assert second == {"id": "x", "evidence": {}}


def test_csv_has_a_row_for_a_claim_without_evidence(results):
    rows = list(csv.DictReader(io.StringIO("".join(csv_report(results)))))
    assert [(row["id"], row["label"], row["p_support"], row["sentences"]) for row in rows] == [
        ("4", "CONTRADICT", "0.02", "No change."),
        ("4", "SUPPORT", "0.8", "Aim. | Pressure rose."),
        ("x", "", "", ""),
    ]


def test_html_marks_rationales_and_draws_only_open_edges(results):
    page = Page("".join(html_report(results)))
    assert page.inside("mark") == ["Aim.", "Pressure rose.", "No change."]
    assert [page.tags.count(tag) for tag in ("tr", "svg", "circle", "polyline")] == [3, 2, 4, 2]
    assert page.inside("title")[1] == "3 to 1: gate 0.5"
    assert not {"script", "link", "img"} & set(page.tags)


def test_a_notebook_gets_the_report_without_the_page(results):
    assert Page(Results(results)._repr_html_()).tags.count("section") == 2
    assert Page(results[0]._repr_html_()).tags[0] == "div"


@pytest.mark.parametrize("count", [1, 2, 5, 64])
def test_nodes_neither_overlap_nor_leave_the_drawing(count):
    drawing = draw(PrunedGraph(range(count), [[1.0] * count] * count))
    places = [node.at for node in drawing.nodes]
    assert len(drawing.edges) == drawing.possible_edges == count * (count - 1)
    assert all(abs(each) + NODE_RADIUS < drawing.extent for each in places)
    assert all(abs(a - b) > 2 * NODE_RADIUS for a in places for b in places if a != b)


@pytest.mark.parametrize(
    "report", [text_report, jsonl_report, scifact_report, csv_report, html_report]
)
def test_no_format_passes_on_a_control_character(report, hostile):
    output = "".join(report(hostile))
    assert "alert" in output
    assert not set(output) & set("\x1b\x9b\u202e")
    assert "\nVerdict: SUPPORT\n" not in output


def test_markup_stays_text(hostile):
    page = Page("".join(html_report(hostile)))
    assert "script" not in page.tags
    assert page.inside("mark")[0].startswith('=1+1 <script>alert("x")</script>')
    assert all(link.startswith(("#claim-", "https://doi.org/10.1/")) for link in page.links)


def test_formulas_stay_text(hostile):
    _, *rows = csv.reader(io.StringIO("".join(csv_report(hostile))))
    assert [cell[:2] for row in rows for cell in row if "<script>" in cell] == ["'="] * 6
    assert rows[1][0] == "-2"


def test_jsonl_returns_text_exactly(hostile):
    assert json.loads(next(jsonl_report(hostile)))["claim"] == HOSTILE
