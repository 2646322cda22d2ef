"""Write a picture of a report's first screen. Needs playwright, and chromium on PATH."""

import argparse
import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path, help="a report.html")
    parser.add_argument("picture", type=Path, help="the PNG file to write")
    parser.add_argument("--dark", action="store_true")
    arguments = parser.parse_args()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        theme = "dark" if arguments.dark else "light"
        page = browser.new_page(color_scheme=theme, device_scale_factor=2)
        page.goto(arguments.report.absolute().as_uri())
        page.locator("#summary").screenshot(path=arguments.picture)


if __name__ == "__main__":
    main()
