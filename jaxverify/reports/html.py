"""Results as a web page that needs no other file, no network and no script."""

import functools
from collections.abc import Iterable, Iterator, Sequence

import jinja2

import jaxverify
from jaxverify.reports import graph, wording
from jaxverify.results import CLOSEST, Result


def html_report(results: Iterable[Result]) -> Iterator[str]:
    """The summary comes first, so nothing is written until every claim is checked."""
    yield from _template("page.html.jinja").generate(results=list(results))


def html_fragment(results: Sequence[Result]) -> str:
    """The report alone, for a notebook. Its styles touch nothing around it."""
    return _template("report.html.jinja").render(results=results)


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
        draw=graph.draw,
        points=lambda points: " ".join(f"{each.real:.1f},{each.imag:.1f}" for each in points),
    )
    environment.globals.update(
        version=jaxverify.__version__, node_radius=graph.NODE_RADIUS, closest=CLOSEST
    )
    return environment.get_template(name)
