"""A stress test's results as tables, CSV, a plot and a page."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from pdfvet.atomic import replace_file
from pdfvet.lab.card import percent, text_table
from pdfvet.lab.page import COLOURS, png, render_page
from pdfvet.render.safe import printable, spreadsheet_cell

FILES = ("stress.html", "stress.csv", "stress.png")
TITLES = {
    "rows": "Rows of counts, the model alone",
    "model": "Inert files, the model alone",
    "scanner": "Inert files, full scanners",
}
_COLOURS = (*COLOURS, "#000000", "#E69F00", "#56B4E9")


@dataclass(frozen=True)
class Result:
    """What one detector flagged under one attack."""

    level: str  # a key of TITLES
    attack: str
    system: str
    detected: int
    total: int


@dataclass(frozen=True)
class Grid:
    """One level's results: a row for each attack and a column for each system."""

    title: str
    systems: list[str]
    totals: dict[str, int]
    shares: dict[str, list[float]]

    @property
    def header(self) -> list[str]:
        """The column titles."""
        return ["Attack", "Tried", *self.systems]

    @property
    def lines(self) -> list[list[str]]:
        """The rows, as text."""
        return [
            [attack, f"{self.totals[attack]:,}", *(percent(share, 1) for share in shares)]
            for attack, shares in self.shares.items()
        ]


def grids(results: Sequence[Result]) -> list[Grid]:
    """Arrange results by level."""
    found = []
    for level, title in TITLES.items():
        if chosen := [result for result in results if result.level == level]:
            totals = {result.attack: result.total for result in chosen}
            shares = {name: [each.detected / each.total for each in chosen if each.attack == name] for name in totals}
            found.append(Grid(title, list(dict.fromkeys(result.system for result in chosen)), totals, shares))
    return found


def as_text(results: Sequence[Result]) -> str:
    """Return the tables, for a terminal."""
    return "\n\n".join(f"{grid.title}\n\n{text_table(grid.header, grid.lines)}" for grid in grids(results))


def plot(panels: Sequence[Grid]) -> Figure:
    """Draw a bar chart for each level."""
    heights = [len(grid.shares) * (len(grid.systems) + 1.5) * 0.085 + 0.6 for grid in panels]
    figure = Figure(figsize=(8.5, sum(heights) + 0.8), layout="constrained")
    systems = list(dict.fromkeys(system for grid in panels for system in grid.systems))
    colours, bars = dict(zip(systems, cycle(_COLOURS))), {}
    for axes, grid in zip(
        figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0], panels, strict=True
    ):
        places, step = np.arange(len(grid.shares)), 0.8 / len(grid.systems)
        for at, (system, *shares) in enumerate(zip(grid.systems, *grid.shares.values(), strict=True)):
            bars[system] = axes.barh(
                places - 0.4 + (at + 0.5) * step, 100 * np.array(shares), step, color=colours[system]
            )
        axes.set_yticks(places, list(grid.shares))
        axes.set(xlim=(0, 100), ylim=(len(places) - 0.5, -0.5), title=grid.title, axisbelow=True)
        axes.grid(axis="x", color="#ddd")
    axes.set_xlabel("Flagged (%)")
    names = [printable(name).replace("$", r"\$") for name in bars]
    figure.legend(bars.values(), names, loc="outside upper center", ncols=min(len(names), 5), frameon=False)
    return figure


def write_report(results: Sequence[Result], out: Path, seed: int, notes: Sequence[str] = ()) -> None:
    """Write the page, the table and the plot."""
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow(["level", "attack", "system", "detected", "total"])
    writer.writerows(
        [each.level, each.attack, spreadsheet_cell(each.system), each.detected, each.total] for each in results
    )
    figure = plot(panels := grids(results))
    page = render_page("stress.html", grids=panels, figure=figure, seed=seed, notes=notes)
    for name, content in zip(FILES, (page.encode(), table.getvalue().encode(), png(figure)), strict=True):
        replace_file(out / name, content)
