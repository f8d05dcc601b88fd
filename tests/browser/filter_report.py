"""Filters the HTML report in Chromium, by keyboard and with JavaScript off.

Usage: filter_report.py BINARY. The browser is `chromium` or `google-chrome` on PATH.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

TARGET = Path(__file__).parents[1] / "fixtures/demo/notes-server"


def shown(page: Page) -> list[str]:
    """The rules of the findings that can be seen."""
    captions = page.locator(".finding:visible summary .muted").all_inner_texts()
    return [caption.split(" · ")[1] for caption in captions]


def choose(page: Page, name: str, keys: str) -> None:
    page.locator(f"#{name}").focus()
    page.keyboard.type(keys)


def check(page: Page, report: Path) -> None:
    requests: list[str] = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    assert page.locator("h2").first.inner_text() == "Do not adopt"
    everything = shown(page)
    assert {"command-injection", "path-traversal"} <= set(everything), everything

    choose(page, "severity", "Critical")
    assert shown(page) == ["command-injection"], shown(page)
    choose(page, "status", "Candidate")
    assert shown(page) == [], shown(page)
    page.emulate_media(media="print")
    assert shown(page) == everything, "print must hide nothing"
    page.emulate_media(media="screen")

    page.select_option("#severity", "")
    page.select_option("#status", "")
    choose(page, "tool", "read_note")
    assert "path-traversal" in shown(page) and "command-injection" not in shown(page), shown(page)

    light = page.screenshot()
    page.emulate_media(color_scheme="dark")
    assert page.screenshot() != light, "dark mode changes nothing"
    assert requests == [report.as_uri()], requests


def main() -> None:
    browser_path = shutil.which("chromium") or shutil.which("google-chrome")
    if browser_path is None:
        sys.exit("neither chromium nor google-chrome is on PATH")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        report = Path(folder, "report.html")
        flags = ["--offline", "--fail-on", "never", "--output", str(report)]
        subprocess.run([sys.argv[1], str(TARGET), *flags], check=True)
        browser = playwright.chromium.launch(executable_path=browser_path, args=["--disable-quic"])
        check(browser.new_page(java_script_enabled=False, color_scheme="light"), report)
        browser.close()
    print("The HTML report filters in the browser.")


if __name__ == "__main__":
    main()
