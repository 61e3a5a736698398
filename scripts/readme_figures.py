"""Makes the README's finding and its picture of the audit report, both from the example shop.

    python scripts/readme_figures.py

It needs Chromium and the `test` extra. The finding is printed, and replaces the one in the README.
"""

import base64
import re
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

REPOSITORY = Path(__file__).resolve().parents[1]
PICTURE = REPOSITORY / "docs/images/audit.png"
PANE_WIDTH = 820
QUOTED_FINDING = re.compile(r"(?ms)^(```\w*\n)error\[PAY\d+\].*?^```")


def paylint(*arguments: str) -> str:
    command = [sys.executable, "-m", "paylint", *arguments, "--exit-zero", "--no-cache"]
    return subprocess.check_output(command, cwd=REPOSITORY / "examples/shop", encoding="utf-8")


def quote_finding() -> None:
    finding = paylint("check", "--select", "timeout-as-failure").split("\n\n")[0]
    print(finding)
    readme = REPOSITORY / "README.md"
    text = QUOTED_FINDING.sub(lambda old: f"{old[1]}{finding}\n```", readme.read_text(encoding="utf-8"), count=1)
    readme.write_text(text, encoding="utf-8")


def take_picture(chromium: str) -> None:
    """The top of the report, beside its money calls and chains."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": PANE_WIDTH, "height": 800}, color_scheme="light")
        page.set_content(paylint("audit", "--format", "html"))
        start, end = (page.locator(name).bounding_box()["y"] - 40 for name in ("#calls", "#checklist"))
        height = round(end - start) + 20
        panes = [
            page.screenshot(full_page=True, clip={"x": 0, "y": top, "width": PANE_WIDTH, "height": height})
            for top in (0, start)
        ]
        images = "".join(f'<img src="data:image/png;base64,{base64.b64encode(pane).decode()}">' for pane in panes)
        sheet = browser.new_page(viewport={"width": 2 * PANE_WIDTH, "height": height})
        sheet.set_content(f'<body style="display: flex; margin: 0">{images}')
        sheet.screenshot(path=PICTURE)


if __name__ == "__main__":
    take_picture(shutil.which("chromium") or sys.exit("Chromium is not on the path."))
    quote_finding()
