"""A comparison's report in a real browser."""

from support.files import ROOT

from pose_sim.cli import main

RECORDING = ROOT / "examples/recording"
LINES = """cell => {
    const range = document.createRange();
    range.selectNodeContents(cell);
    return range.getClientRects().length;
}"""


def test_on_a_phone_no_number_is_broken_and_the_page_does_not_scroll_sideways(browser, tmp_path):
    robot, log, report = RECORDING / "arm.urdf", RECORDING / "run1.csv", tmp_path / "report.html"
    assert main(["compare", str(robot), str(log), f"--report={report}", "--time-offset=0"]) == 0
    page = browser.new_page(viewport={"width": 390, "height": 800})

    page.goto(report.as_uri())

    assert {cell.evaluate(LINES) for cell in page.locator("td").all()} == {1}
    assert page.evaluate("document.documentElement.scrollWidth") == 390
