"""Checks the HTML report in Chromium: its filters, by keyboard and with JavaScript off, and its
first screen, wide and narrow, with few tools and with many.

Usage: check_report.py BINARY. The browser is `chromium` or `google-chrome` on PATH.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

TARGET = Path(__file__).parents[1] / "fixtures/demo/notes-server"
WIDE, NARROW = (1280, 800), (375, 740)
QUESTIONS = ["What it can do", "What could go wrong", "What to set", "What we could not see"]

SERVER = """
import os, httpx
from mcp.server.fastmcp import FastMCP

server = FastMCP("records")
HEADERS = {"Authorization": os.environ["RECORDS_TOKEN"]}
REGION = os.environ.get("RECORDS_REGION", "north")

@server.tool(description="Runs a shell command.")
def run_command(command: str):
    os.system(command)
"""
TOOL = """
@server.tool()
def {verb}_record_of_the_regional_customer_accounts_department_{number}(id: int):
    return httpx.{method}(f"https://api.example.com/{number}/{{id}}", headers=HEADERS).text
"""


def shown(page: Page) -> list[str]:
    """The rules of the findings that can be seen."""
    captions = page.locator(".finding:visible summary .muted").all_inner_texts()
    return [caption.split(" · ")[1] for caption in captions]


def choose(page: Page, name: str, keys: str) -> None:
    page.locator(f"#{name}").focus()
    page.keyboard.type(keys)


def check_filters(page: Page, report: Path) -> None:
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


def open_page(browser: Browser, report: Path, size: tuple[int, int]) -> Page:
    page = browser.new_page(viewport={"width": size[0], "height": size[1]})
    page.goto(report.as_uri())
    width = page.evaluate("document.documentElement.scrollWidth")
    assert width <= size[0], f"{report.name} is {width} wide in a window of {size[0]}"
    return page


def check_first_screen(browser: Browser, report: Path) -> None:
    # A phone has a third of the room.
    for size, screens in [(WIDE, 1), (NARROW, 2)]:
        overview = open_page(browser, report, size).locator("#overview")
        assert overview.locator("h2").inner_text() == "Adopt with conditions"
        assert overview.locator("h3").all_inner_texts() == QUESTIONS
        assert overview.locator("dt").first.inner_text() == "Run commands"
        assert overview.locator("dd").first.inner_text() == "run_command"
        for words in ["Delete things", "RECORDS_TOKEN", "api.example.com", "What remains"]:
            assert words in overview.inner_text(), words
        box = overview.bounding_box()
        assert box and box["y"] + box["height"] <= size[1] * screens, (report.name, size, box)


def server_with(tools: int, folder: Path) -> Path:
    verbs = [("delete", "delete"), ("get", "get"), ("update", "put")] * tools
    others = (
        TOOL.format(verb=verb, method=method, number=number)
        for number, (verb, method) in enumerate(verbs[: tools - 1])
    )
    path = folder / f"server_{tools}.py"
    path.write_text(SERVER + "".join(others) + "server.run()\n")
    return path


def review(targets: list[Path], report: Path) -> Path:
    flags = ["--offline", "--fail-on", "never", "--output", str(report)]
    subprocess.run([sys.argv[1], *map(str, targets), *flags], check=True)
    return report


def main() -> None:
    browser_path = shutil.which("chromium") or shutil.which("google-chrome")
    if browser_path is None:
        sys.exit("neither chromium nor google-chrome is on PATH")
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder = Path(name)
        browser = playwright.chromium.launch(executable_path=browser_path, args=["--disable-quic"])
        page = browser.new_page(java_script_enabled=False, color_scheme="light")
        check_filters(page, review([TARGET], folder / "report.html"))
        servers = [server_with(tools, folder) for tools in (3, 300)]
        for server in servers:
            check_first_screen(browser, review([server], server.with_suffix(".html")))
        table = review([TARGET, servers[0]], folder / "table.html")
        for size in (WIDE, NARROW):
            powers = open_page(browser, table, size).locator("[data-label=Powers]").first
            box = powers.bounding_box()
            assert "run commands" in powers.inner_text()
            assert box and box["x"] + box["width"] <= size[0], (size, box)
        browser.close()
    print("The HTML report filters and fits in the browser.")


if __name__ == "__main__":
    main()
