"""Writes a finished table as `table.md` and `table.csv`, and its curve as `edges.svg`."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean

from jaxverify.files import atomic_file
from jaxverify.reports.table import csv_rows
from jaxverify.reports.wording import printable
from jaxverify.table.comparison import Figure, compare
from jaxverify.table.plot import Point, plot_curves
from jaxverify.table.rows import Row
from jaxverify.table.runs import Score, Scores

_COLUMNS = ("protocol", "split", "row", "metric", *Figure._fields)
_LEGEND = (
    "Figures are percentages: the mean over seeds, and its standard deviation. The difference from "
    "`full` is in mean F1, with a 95% interval and a two-sided p from a paired bootstrap over "
    "claims and seeds."
)

_log = logging.getLogger(__name__)


class _Section:
    """All rows under one protocol."""

    def __init__(self, scores: Mapping[str, Sequence[Score]]) -> None:
        self.scores = scores
        full = scores["full"]
        self.protocol, self.split = full[0].metrics["protocol"], full[0].metrics["split"]
        self.measures = full[0].tally.measures
        self.figures = {
            name: compare([each.tally for each in runs], [each.tally for each in full])
            for name, runs in scores.items()
        }

    def edges_kept(self, row: str) -> list[float]:
        """By seed. Empty for a model without gates."""
        return [s.metrics["edges_kept"] for s in self.scores[row] if "edges_kept" in s.metrics]


def write_report(rows: Sequence[Row], scores: Scores, folder: Path) -> str:
    """Returns the Markdown."""
    sections = list(map(_Section, scores))
    config, seeds = rows[0].config, len(scores[0]["full"])
    about = f"Encoder: {config.encoder}. Data: {config.data_dir or 'SciFact'}."
    lines = [_literal(f"{about} Epochs: {config.epochs}. Seeds: {seeds}."), "", _LEGEND]
    if config.max_steps or config.max_eval_examples:
        limits = f"max_steps={config.max_steps}, max_eval_examples={config.max_eval_examples}"
        lines += ["", f"Cut short: `{limits}`."]
    lines += [line for section in sections for line in _markdown(section)]
    files = {"table.csv": csv_rows([_COLUMNS, *(r for s in sections for r in _records(s))])}

    if curve := [row for row in rows if row.on_curve and sections[0].edges_kept(row.name)]:
        files["edges.svg"] = plot_curves(
            {f"{s.split}, {s.protocol}": [_point(s, row) for row in curve] for s in sections}
        )
        lines += ["", "![Mean F1 against the share of edges kept](edges.svg)"]
    files["table.md"] = "\n".join(lines) + "\n"
    for name, text in files.items():
        with atomic_file(folder / name) as file:
            file.write(text.encode())
    _log.info("Wrote %s in %s", ", ".join(files), folder)
    return files["table.md"]


def _markdown(section: _Section) -> Iterator[str]:
    shown = [f"{each}_f1" for each in (*section.measures, "mean")]
    has_gates = any(map(section.edges_kept, section.scores))
    titles = [each.removesuffix("_f1").replace("_", " ").capitalize() + " F1" for each in shown]
    header = ["Row", *map(_literal, titles), "Difference", "p", *["Edges kept"] * has_gates]
    yield from ("", f"## {section.split}, {section.protocol}", "", _line(header))
    yield "|---" * len(header) + "|"
    for name, figures in section.figures.items():
        mean = figures["mean_f1"]
        difference = (
            f"{100 * mean.difference:+.1f} ({100 * mean.low:+.1f} to {100 * mean.high:+.1f})"
        )
        cells = [_literal(name), *(_spread(figures[each]) for each in shown)]
        cells += ["", ""] if name == "full" else [difference, f"{mean.p:.3f}"]
        if has_gates:
            cells.append(f"{100 * fmean(kept):.0f}" if (kept := section.edges_kept(name)) else "")
        yield _line(cells)


def _records(section: _Section) -> Iterator[Sequence[object]]:
    for name, figures in section.figures.items():
        for metric, (*numbers, by_seed) in figures.items():
            rounded = ["" if each is None else round(each, 4) for each in numbers]
            seeds = " ".join(f"{each:.4f}" for each in by_seed)
            yield section.protocol, section.split, name, metric, *rounded, seeds


def _point(section: _Section, row: Row) -> Point:
    f1 = section.figures[row.name]["mean_f1"].by_seed
    return Point(row.config.loss.l0, section.edges_kept(row.name), f1)


def _spread(figure: Figure) -> str:
    deviation = "" if figure.deviation is None else f" ± {100 * figure.deviation:.1f}"
    return f"{100 * figure.mean:.1f}{deviation}"


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _literal(text: str) -> str:
    """An underscore inside a word is no markup, and stays readable."""
    return re.sub(r"[\\`*\[\]<>|&~]|\b_|_\b", r"\\\g<0>", printable(text))
