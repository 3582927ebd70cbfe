"""Plot how far each column has moved, and the distributions of those that moved most."""

import math

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from pdfvet.lab.drift import Drift
from pdfvet.lab.page import COLOURS

_MAX_PANELS, _ACROSS = 9, 3
_RECENT, _TRAINING = COLOURS[:2]


def plot(drift: Drift, threshold: float) -> Figure:
    """Draw each feature's distance, and the distributions of those that moved."""
    moved = [shift for shift in drift.shifts if shift.moved(threshold)]
    shown = moved[:_MAX_PANELS] or drift.shifts[:_ACROSS]
    down = math.ceil(len(shown) / _ACROSS)
    figure = Figure(figsize=(10, 3.6 + 2.4 * down), layout="constrained")
    grid = figure.add_gridspec(2, height_ratios=(3.4, 0.2 + 2.4 * down))
    top, bottom = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])

    bars = top.subplots()
    names = [shift.column for shift in drift.shifts]
    colours = [_RECENT if shift.moved(threshold) else "#aaa" for shift in drift.shifts]
    bars.bar(names, [shift.distance for shift in drift.shifts], color=colours)
    needed = [max(threshold, shift.noise) for shift in drift.shifts]
    bars.step(names, needed, "--", where="mid", color="#444", linewidth=1, label="Counts as moved")
    bars.set_xticks(names, names, rotation=45, ha="right", fontsize=9)
    bars.set(ylabel="Distance from training", title=f"{len(moved)} of {len(names)} features moved")
    bars.legend(frameon=False)

    for place, shift in enumerate(shown, 1):
        axes = bottom.add_subplot(down, _ACROSS, place)
        axes.step(shift.values, shift.training, where="post", color=_TRAINING, label="Training")
        axes.step(shift.values, shift.recent, where="post", color=_RECENT, label="Recent")
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        axes.set(title=shift.column, xlim=(0, None), ylim=(0, 1.03))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.25)
    bottom.supylabel("Rows at or below the value", fontsize=10)
    bottom.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    return figure
