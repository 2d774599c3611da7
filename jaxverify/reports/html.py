"""Results as a web page that needs no other file, no network and no script."""

import functools
from collections.abc import Iterable, Iterator, Sequence

import jinja2

import jaxverify
from jaxverify.explanations import Explanation
from jaxverify.reports import graph, trees, wording
from jaxverify.results import CLOSEST, Result


def html_report(results: Iterable[Result]) -> Iterator[str]:
    """The summary comes first, so nothing is written until every claim is checked."""
    yield from _template("page.html.jinja").generate(
        title="Claim verification report", body="report.html.jinja", results=list(results)
    )


def explanations_html(explanations: Iterable[Explanation]) -> Iterator[str]:
    page = _template("page.html.jinja").stream(
        title="Claim explanation report", body="explanations.html.jinja", explanations=explanations
    )
    page.enable_buffering(200)
    return page


def html_fragment(results: Sequence[Result]) -> str:
    """The report alone, for a notebook. Its styles touch nothing around it."""
    return _template("report.html.jinja").render(results=results)


def explanations_fragment(explanations: Sequence[Explanation]) -> str:
    return _template("explanations.html.jinja").render(explanations=explanations)


@functools.cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxverify.reports", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        printable=wording.printable,
        percent=wording.percent,
        summary=wording.summary,
        heading=wording.title,
        details=wording.details,
        draw=graph.draw,
        boxes=trees.boxes,
        points=lambda points: " ".join(f"{each.real:.1f},{each.imag:.1f}" for each in points),
    )
    environment.globals.update(
        version=jaxverify.__version__,
        node_radius=graph.NODE_RADIUS,
        closest=CLOSEST,
        line_height=trees.LINE,
    )
    return environment.get_template(name)
