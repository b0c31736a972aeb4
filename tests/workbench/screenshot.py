"""Takes the README's picture of the demo: `python -m tests.workbench.screenshot`."""

import re
from pathlib import Path

from tests.workbench.site import Site, chromium

PICTURE = Path(__file__).parents[2] / "docs" / "workbench.png"
ALL_EMBEDDED = re.compile(r"^([1-9]\d*) of \1 embedded")


def main():
    site = Site("--demo")
    try:
        with chromium() as browser:
            page = browser.new_page(
                viewport={"width": 1120, "height": 700}, device_scale_factor=1.5
            )
            page.goto(site.link)
            page.get_by_text(ALL_EMBEDDED).wait_for(timeout=120_000)
            page.get_by_role("link", name="Spaces", exact=True).click()
            page.get_by_role("searchbox").fill("why were seats double-booked?")
            page.locator(".why").first.wait_for()
            page.screenshot(path=PICTURE)
    finally:
        site.stop()


if __name__ == "__main__":
    main()
