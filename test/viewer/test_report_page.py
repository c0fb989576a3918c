"""The report of a comparison or a fit, in a real browser with no network."""

import html
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect
from support.files import ROOT

import pose_sim
from pose_sim.calibration.fit.result import Fit, Trial

RECORDING = ROOT / "examples/recording"
NAME = '</script><img src=x onerror="document.title=1">'
LINES = """cells => cells.map(cell => {
    const range = document.createRange();
    range.selectNodeContents(cell);
    return range.getClientRects().length;
})"""
TRACES = "plot => plot.data?.map(({name, x, y, mode}) => ({name, x, y, mode}))"


@pytest.fixture(scope="module")
def fitted():
    """A fit that has found the waist's and the shoulder's gains, and not the elbow's."""
    robot = (RECORDING / "arm.urdf").read_text().replace('"elbow"', f'"{html.escape(NAME)}"')
    log = pose_sim.read_log(RECORDING / "run1.csv")
    signals = {(joint.replace("elbow", NAME), kind): each for (joint, kind), each in log.signals.items()}
    gains = {"waist": (300, 20), "shoulder": (400, 25), NAME: (20, 8)}
    joints = {joint: {"stiffness": k, "damping": d} for joint, (k, d) in gains.items()}
    before, after = (
        pose_sim.compare(robot, replace(log, signals=signals), config, time_offset=0.012)
        for config in (None, {"joints": joints, "controller": {"velocity_feedforward": False}})
    )
    values = {"joints.waist.stiffness": 300.25, "links.forearm.center": [0.2, -1.5e-05, 0.0]}
    uncertainty = {"joints.waist.stiffness": 0.36, "links.forearm.center": [0.01, 0.002, 0.03]}
    notes = [f"{NAME} is off by -1.5e-05 rad."]
    return Fit({}, values, uncertainty, {}, [], [NAME], notes, {}, [Trial(before, after, False)], ())


@pytest.fixture
def show(browser, tmp_path):
    def show(text, width=1200):
        (tmp_path / "page.html").write_text(text, encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((tmp_path / "page.html").as_uri())
        return page

    page, troubles = browser.new_page(offline=True), []
    page.on("pageerror", troubles.append)
    page.on("request", lambda request: request.url.startswith("file:") or troubles.append(request.url))
    yield show
    page.close()
    assert not troubles


def report(result, folder):
    result.write_report(folder / "report.html")
    return (folder / "report.html").read_text(encoding="utf-8")


def test_on_a_phone_it_has_every_figure_unbroken_and_names_as_text(show, fitted, tmp_path):
    page = show(report(fitted, tmp_path), width=390)
    expect(page.locator(".time svg").first).to_be_attached()

    assert set(page.locator("td, .number").evaluate_all(LINES)) == {1}
    assert page.evaluate("[...document.querySelectorAll('html, .scrolls')].every(e => e.scrollWidth <= 390)")
    rows = [row.split("\t") for row in page.locator("tr").all_inner_texts()]
    assert ["joints.waist.stiffness", "300.25", "± 0.36"] in rows
    assert ["links.forearm.center[1]", "-1.5e-05", "± 0.002"] in rows
    before, after = (f"{1e3 * each.positions[NAME].rms:.3f}" for each in (fitted.before, fitted.after))
    assert [f"{NAME} worst", before, after] in [row[:3] for row in rows]
    assert page.locator("h3").first.inner_text().startswith(f"{NAME} worst position")
    assert not page.locator("img").count()


def test_dragging_zooms_to_single_samples_in_time_and_against_speed(show, fitted, tmp_path):
    page = show(report(fitted, tmp_path))
    plot, against_speed = page.locator(".time").first, page.locator(".speed").first
    expect(plot.locator(".trace").first).to_be_attached()
    plot.scroll_into_view_if_needed()
    box = plot.bounding_box()
    page.mouse.move(box["x"] + 300, box["y"] + 80)
    page.mouse.down()
    page.mouse.move(box["x"] + 330, box["y"] + 80, steps=3)
    page.mouse.up()
    expect(plot.locator(".point").first).to_be_attached()
    expect(against_speed.locator(".point").nth(150)).not_to_be_attached()

    *curves, _, residual = plot.evaluate(TRACES)
    assert [curve["name"] for curve in curves] == ["command", "measured", "before", "after"]
    channel = fitted.after.positions[NAME]
    rows = np.isin(channel.measured.times, residual["x"])
    assert 10 < rows.sum() < 60
    assert np.diff(residual["x"]) == pytest.approx(0.01)
    assert residual["y"] == pytest.approx(1e3 * channel.residual[rows], rel=1e-6)
    dots = against_speed.evaluate(TRACES)[2]
    speeds = np.gradient(channel.measured.values, channel.measured.times)
    assert dots["x"] == pytest.approx(speeds[rows][1:-1], abs=0.02)
    assert dots["y"] == pytest.approx(residual["y"][1:-1])


def test_in_a_notebook_a_comparison_draws_itself_in_a_frame(show, fitted):
    frame = show(f'<meta charset="utf-8">{fitted.after._repr_html_()}').frame_locator("iframe")
    expect(frame.locator(".time .trace").first).to_be_attached()
    expect(frame.locator("label")).to_have_text(["command", "measured", "simulated"])
