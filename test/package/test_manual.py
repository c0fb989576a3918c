"""The manual's examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys

import pytest
from support.files import ROOT

PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
LINK = re.compile(r"\]\(([^)\s]+)\)")


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])


def examples(page):
    """The page's Python blocks as one program, each on its own lines so that a traceback names them."""
    text, program = page.read_text(), ""
    for block in FENCED.finditer(text):
        if block[1] == "python":
            program += "\n" * (text.count("\n", 0, block.start(2)) - program.count("\n")) + block[2]
    return program


def prose(page):
    return FENCED.sub("", page.read_text())


def links(page):
    """The (file, anchor) of each link within the project."""
    targets = LINK.findall(re.sub(r"`[^`\n]*`", "", prose(page)))
    local = [target.partition("#") for target in targets if "://" not in target]
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in local]


def anchors(page):
    """Those that GitHub makes of the headings."""
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each([page for page in PAGES if examples(page)])
def test_python_examples_run_from_the_wheel_in_an_empty_folder(page, environment, tmp_path):
    program = tmp_path / f"{page.stem}_md.py"
    program.write_text(examples(page))

    result = subprocess.run(
        [sys.executable, program], cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True
    )

    assert result.returncode == 0, result.stderr


@each(PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file)


def test_the_readme_leads_to_every_page():
    linked = {file for file, _ in links(ROOT / "README.md")}

    assert set(ROOT.glob("docs/*.md")) <= linked
