"""report.html, in a real browser."""

import shutil

import pytest
from helpers import QUICK
from playwright.sync_api import sync_playwright

import refscene

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not BROWSER, reason="no Chromium on PATH")


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER).new_page()


def test_the_report_shows_views_theta_checks_and_plots(page, copied):
    page.goto((copied.folder / "report.html").as_uri())
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [712, 640, 712, 640]
    assert "2.1217" in page.get_by_role("row", name="drawer.mass").inner_text()
    assert "passed" in page.get_by_role("row", name="K14").inner_text()
    assert page.locator("svg polyline").count() == 4
    page.set_viewport_size({"width": 380, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_a_users_text_stays_text(page, load, tmp_path):
    refscene.make_scene(load(*QUICK, "robot.description='an <b id=injected>arm</b>'"), tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("#injected").count() == 0
    assert "<b id=injected>" in page.inner_text("body")
