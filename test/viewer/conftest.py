import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support.graph import DEADLINE


@pytest.fixture(scope="module")
def browser():
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no chromium or google-chrome on the path")
    with sync_playwright() as playwright:
        expect.set_options(timeout=1000 * DEADLINE)
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        yield browser
        browser.close()
