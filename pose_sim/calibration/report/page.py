"""A comparison or a fit as one HTML page, which needs no other file and no network."""

from __future__ import annotations

import json
from html import escape
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from plotly.offline import get_plotlyjs

from pose_sim.calibration.compare.comparison import Comparison
from pose_sim.calibration.report import markup
from pose_sim.calibration.report.plots import QUANTITIES, Plots, channel
from pose_sim.calibration.report.tables import cell, remark, table_units

if TYPE_CHECKING:
    from pose_sim.calibration.fit.result import Fit

_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; img-src data:"
)
_BUTTONS = {"earlier": "◀", "zoom in": "+", "zoom out": "−", "later": "▶", "show all": "all"}


def comparison_page(comparison: Comparison) -> str:
    title = f"{comparison.model.name} against {comparison.log.source}"
    return _page(title, _summary(comparison, None), comparison, None)


def fit_page(fit: Fit) -> str:
    """The plots are of the log to validate on, or else of the first."""
    sources = [Path(trial.after.log.source).name for trial in fit.trials if not trial.is_validation]
    judged = f"Joints, on {Path(fit.after.log.source).name}"
    sections = [
        _logs(fit),
        markup.paragraphs(fit.notes),
        f"<h2>{markup.name(judged)}</h2>",
        _summary(fit.after, fit.before),
        "<h2>Values</h2>",
        _values(fit),
    ]
    return _page(
        f"{fit.after.model.name} fitted to {', '.join(sources)}", "\n".join(sections), fit.after, fit.before
    )


def framed(page: str) -> str:
    """For a notebook, whose own styles and scripts it must not meet."""
    size = "width: 100%; height: 720px; border: 0"
    return f'<div><iframe sandbox="allow-scripts" style="{size}" srcdoc="{escape(page)}"></iframe></div>'


def _logs(fit: Fit) -> str:
    tables = []
    for quantity, unit in zip(QUANTITIES, table_units(fit.after), strict=True):
        rows = [
            [
                after.log.source + " (validation)" * is_validation,
                *(cell(f"{quantity}_rms", each.figures()) for each in (before, after)),
            ]
            for before, after, is_validation in fit.trials
            if quantity in after.worst_joints
        ]
        if rows:
            tables.append(
                markup.table(f"{quantity.title()} RMS, {unit}", [["log", "before", "after"], *rows])
            )
    others = (each for trial in fit.trials if trial.after is not fit.after for each in trial.after.left_out)
    return f"<div class=pair>{''.join(tables)}</div>{markup.paragraphs(others)}"


def _summary(after: Comparison, before: Comparison | None) -> str:
    tables = []
    for quantity, unit in zip(QUANTITIES, table_units(after), strict=True):
        if quantity not in after.worst_joints:
            continue
        rms = f"{quantity}_rms"
        columns = [("RMS before", before, rms), ("after", after, rms)] if before else [("RMS", after, rms)]
        columns += [
            ("peak", after, f"{quantity}_peak"),
            *[("lag, ms", after, "lag")] * (quantity == "position"),
        ]
        figures = [(key, each.joints, each.figures()) for _, each, key in columns]
        rows = [["joint", *(title for title, *_ in columns)]]
        rows += [
            [j, *(cell(key, joints.get(j, {})) for key, joints, _ in figures)] for j in after.joint_names
        ]
        rows += [["all", *(cell(key, pooled) for key, _, pooled in figures)]]
        tables.append(
            markup.table(f"{quantity.title()} residual, {unit}", rows, [after.worst_joints[quantity]])
        )
    remarks = [f"A residual is measured less simulated. {remark(after)}", *after.left_out]
    return f"<div class=pair>{''.join(tables)}</div>{markup.paragraphs(remarks)}"


def _values(fit: Fit) -> str:
    rows = [["key", "value", "uncertainty"]]
    for key, value in fit.values.items():
        pairs = zip(np.ravel(value), np.ravel(fit.uncertainty[key]), strict=True)
        for index, (number, deviation) in enumerate(pairs):
            rows.append(
                [
                    f"{key}[{index}]" if np.ndim(value) else key,
                    f"{number:z.5g}",
                    f"± {float(f'{deviation:.2g}'):g}",
                ]
            )
    choices = [[key, str(value).lower()] for key, value in fit.choices.items()]
    lists = {"Left as they were": fit.unchanged, "Not revealed by this motion": fit.unrevealed}
    return "".join(
        [
            "<div class=pair>",
            markup.table("Fitted, in SI units, with one standard deviation", rows),
            f"<div>{markup.table('Chosen', [['key', 'value'], *choices]) * bool(choices)}",
            markup.paragraphs(f"{title}: {', '.join(keys)}." for title, keys in lists.items() if keys),
            "</div></div>",
        ]
    )


def _joint(plots: Plots, after: Comparison, joint: str) -> str:
    marks = [markup.badge(f"worst {kind}") for kind, worst in after.worst_joints.items() if worst == joint]
    lines = [f"<h3>{markup.name(joint)}{''.join(marks)}</h3>"]
    for quantity in QUANTITIES:
        if (number := plots.add(joint, quantity)) is not None:
            kinds = ("time", "speed") if channel(after, joint, quantity) else ("time",)
            lines += [
                "<div class=plots>",
                *(f"<div class={kind} data-plot={number}></div>" for kind in kinds),
                "</div>",
            ]
    return "".join(lines)


def _controls(after: Comparison, before: Comparison | None) -> str:
    names = {"command": "command"} if after.log.has_commands else {}
    names |= {"measured": "measured"} | (
        {"before": "before", "after": "after"} if before else {"after": "simulated"}
    )
    keys = (
        f"<label class={key}><input type=checkbox checked name={key}>{text}</label>"
        for key, text in names.items()
    )
    buttons = (
        f'<button title="{title}" aria-label="{title}">{sign}</button>' for title, sign in _BUTTONS.items()
    )
    return f"<nav><div>{''.join(keys)}</div><div>{''.join(buttons)}</div></nav>"


def _page(title: str, summary: str, after: Comparison, before: Comparison | None) -> str:
    plots, files = Plots(after, before), resources.files(__package__)
    worst = list(after.worst_joints.values())
    joints = [_joint(plots, after, joint) for joint in dict.fromkeys([*worst, *after.joint_names])]
    lines = [
        '<!DOCTYPE html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{escape(title)}</title>",
        f"<style>{files.joinpath('page.css').read_text('utf-8')}</style>",
        f"<h1>{markup.name(title)}</h1>",
        summary,
        "<h2>Plots</h2>",
        "<p>The worst joints come first. Drag across a plot or use the buttons to zoom them all, down to "
        "single samples. Against speed, a step at zero is dry friction, and a slope is damping or lag.</p>",
        _controls(after, before),
        *joints,
        f'<script type="application/json" id="data">{json.dumps(plots.data())}</script>',
        f"<script>{get_plotlyjs()}</script>",
        f"<script>{files.joinpath('page.js').read_text('utf-8')}</script>",
        "</html>\n",
    ]
    return "\n".join(lines)
