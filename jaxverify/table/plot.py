"""F1 against the share of edges kept, as the L0 weight varies."""

import io
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

lazy from matplotlib import rc_context, ticker
lazy from matplotlib.figure import Figure


class Point(NamedTuple):
    l0: float
    edges_kept: Sequence[float]
    """By seed, as is `f1`."""
    f1: Sequence[float]


def plot_curves(curves: Mapping[str, Sequence[Point]]) -> str:
    """An SVG with a panel for each curve: a dot for each run, and a line through their means."""
    figure = Figure(figsize=(4.5 * len(curves), 3.4), layout="constrained")
    panels = figure.subplots(1, len(curves), squeeze=False)[0]
    for axes, (title, points) in zip(panels, curves.items(), strict=True):
        means = sorted((each.l0, fmean(each.edges_kept), fmean(each.f1)) for each in points)
        for each in points:
            axes.scatter(each.edges_kept, each.f1, s=14, color="C0", alpha=0.35)
        axes.plot([each[1] for each in means], [each[2] for each in means], "o-", color="C0")
        for l0, kept, f1 in means:
            axes.annotate(f"{l0:g}", (kept, f1), (4, 6), textcoords="offset points")
        axes.set(title=title, xlabel="Edges kept (labels give the L0 weight)", ylabel="Mean F1")
        axes.margins(0.12)
        axes.xaxis.set_major_formatter(ticker.PercentFormatter(1))
        axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    svg = io.StringIO()
    # Text stays text, and the same scores give the same bytes.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "jaxverify"}):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()
