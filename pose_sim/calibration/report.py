"""A comparison for people: as a table, and as one HTML page that needs no other file."""

import io
from html import escape
from typing import TYPE_CHECKING

import numpy as np

from pose_sim.calibration.compare.comparison import Channel, Comparison
from pose_sim.recordings.log import Signal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = {"command": "#9aa3ad", "measured": "#0072b2", "simulated": "#e69f00", "residual": "#b3365b"}
_BINS = 700  # About the pixels across a plot.
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1d2530; background: #fff; max-width: 1150px;
       margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal }
td { white-space: nowrap }
th, td { padding: .25em .9em; text-align: right; border-bottom: 1px solid #dde1e6 }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
h2 { font-size: 1.1em; margin: 1.2em 0 0 }
svg { width: 100%; min-width: 760px; height: auto }
.key { position: sticky; top: 0; background: #fff; padding: .6em 0; margin-top: 1em }
.key span { display: inline-block; border-left: 1.4em solid; padding: 0 1.4em 0 .5em }
@media (max-width: 600px) { h1 { font-size: 1.3em }
                            table { font-size: 13px } th, td { padding: .25em .35em } }
"""


def table(comparison: Comparison) -> list[list[str]]:
    """A header, a row for each joint, and one for all together."""

    def cells(figures: dict[str, float | None]) -> list[str]:
        scales = {"position_rms": 1e3, "position_peak": 1e3, "effort_rms": 1, "effort_peak": 1, "lag": 1e3}
        return [
            "-" if (value := figures.get(key)) is None else f"{value * scale:z.{1 if key == 'lag' else 3}f}"
            for key, scale in scales.items()
        ]

    sliding = any(comparison.model.joint[joint].type == "prismatic" for joint in comparison.joints)
    position, effort = ("mrad or mm", "N·m or N") if sliding else ("mrad", "N·m")
    figures = comparison.figures()
    return [
        ["joint", f"position RMS, {position}", "peak", f"effort RMS, {effort}", "peak", "lag, ms"],
        *([joint, *cells(own)] for joint, own in figures["joints"].items()),
        ["all", *cells(figures)],
    ]


def remark(comparison: Comparison) -> str:
    if not comparison.log.has_commands:
        return "The log has no commands, so efforts are compared along the measured motion."
    return (
        f"Time offset: {comparison.time_offset:z.4f} s. Measurements trail commands by that much more "
        "than the model explains, and it has been taken out."
    )


def page(comparison: Comparison) -> str:
    header, *rows = table(comparison)
    title = escape(f"{comparison.model.name} against {comparison.log.source}")
    body = [
        f"<h1>{title}</h1>",
        f"<p>{escape(remark(comparison))} A residual is measured less simulated.</p>",
    ]
    body += [
        '<div class="wide"><table>',
        _row("th", header),
        *(_row("td", row) for row in rows),
        "</table></div>",
    ]
    key = "".join(f'<span style="border-color: {colour}">{name}</span>' for name, colour in _COLOURS.items())
    body.append(f'<div class="key">{key}</div>')
    for joint in comparison.joints:
        body += [f"<h2>{escape(joint)}</h2>", f'<div class="wide">{_figure(comparison, joint)}</div>']
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{title}</title>'
    lines = [
        "<!DOCTYPE html>",
        '<html lang="en">',
        f"<head>{head}<style>{_STYLE}</style></head>",
        "<body>",
        *body,
    ]
    return "\n".join([*lines, "</body></html>\n"])


def _row(tag: str, cells: list[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _figure(comparison: Comparison, joint: str) -> str:
    """SVG. It holds no name from a file, which Matplotlib might take for a formula."""
    from matplotlib import rc_context  # Slow to import, and a table does not need it.
    from matplotlib.figure import Figure

    signals, sliding = comparison.log.signals, comparison.model.joint[joint].type == "prismatic"
    figure = Figure(figsize=(12, 3.9))
    grid = {"height_ratios": (3, 2), "left": 0.07, "right": 0.99, "top": 0.97, "bottom": 0.12, "hspace": 0.08}
    left, right = figure.subplots(2, 2, sharex=True, gridspec_kw=grid | {"wspace": 0.17}).T
    for (upper, lower), quantity, channel, command, unit in (
        (left, "position", comparison.positions.get(joint), "command", "m" if sliding else "rad"),
        (right, "effort", comparison.efforts.get(joint), "effort_command", "N" if sliding else "N·m"),
    ):
        if commanded := signals.get((joint, command)):
            _draw(upper, Signal(commanded.times + comparison.time_offset, commanded.values), "command", 2.6)
        if measured := signals.get((joint, quantity)):
            _draw(upper, measured, "measured", 1.6)
        upper.set_ylabel(f"{quantity}, {unit}")
        upper.set_visible(bool(commanded or measured))
        _draw_residual(upper, lower, channel, unit)
    left[0].set_xlim(0, comparison.log.end)
    text = io.StringIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": joint}):
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "<svg" + text.getvalue().partition("<svg")[2]


def _draw_residual(upper: "Axes", lower: "Axes", channel: Channel | None, unit: str) -> None:
    if channel is None:
        lower.set_visible(False)
        upper.tick_params(labelbottom=True)
        upper.set_xlabel("time, s")
        return
    scale, unit = (1e3, "m" + unit) if unit in ("m", "rad") else (1.0, unit)
    _draw(upper, channel.simulated, "simulated", 0.9)
    _draw(lower, Signal(channel.measured.times, scale * channel.residual), "residual", 0.7)
    lower.set(xlabel="time, s", ylabel=f"residual, {unit}")


def _draw(axes: "Axes", signal: Signal, kind: str, width: float) -> None:
    """With breaks at the gaps. A long signal is thinned to its extremes, so that no spike is lost."""
    times, values, size = signal.times, signal.values, len(signal.times) // _BINS
    if size > 2:
        bins = np.pad(values, (0, -len(values) % size), mode="edge").reshape(-1, size)
        rows = np.unique(np.arange(len(bins)) * size + np.array([bins.argmin(axis=1), bins.argmax(axis=1)]))
        times, values = times[rows], values[rows]
    breaks = times.searchsorted([end for _, end in signal.gaps()])
    axes.plot(
        np.insert(times, breaks, np.nan),
        np.insert(values, breaks, np.nan),
        color=_COLOURS[kind],
        linewidth=width,
    )
    axes.grid(color="#eceff2")
    axes.spines[["top", "right"]].set_visible(False)
