"""The README's pictures, taken from the demo: python -m benchmarks.screenshots."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml
from playwright.sync_api import Page, sync_playwright

from tests.logs_by_hand import FIREFOX, eventually

_IMAGES = Path(__file__).parents[1] / "docs" / "images"
_COMMAND = [sys.executable, "-m", "apache_adaptive"]
_WIDTH = 1000
_TOUR = (
    "stargazing/",
    "stargazing/choosing-a-first-telescope.html",
    "stargazing/craters-of-the-moon.html",
)


@contextmanager
def _demo(state: Path) -> Iterator[str]:
    """Gives the demo's URL."""
    command = [*_COMMAND, "--state-dir", str(state), "demo"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            assert demo.stdout
            if not (ready := demo.stdout.readline()):
                sys.exit("the demo did not start")
            yield ready.split()[-1]
        finally:
            demo.terminate()


@contextmanager
def _tab() -> Iterator[Page]:
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        # Coloured fringes on text would double the size of the files.
        options = [*quiet, "--disable-lcd-text"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=options)
        # Headless Chromium's own user agent would count as a robot.
        yield browser.new_page(user_agent=FIREFOX, viewport={"width": _WIDTH, "height": 600})
        browser.close()


def _report(state: Path, url: str) -> Path:
    config, page = state.with_name("config.yaml"), state.with_name("report.html")
    sites = {"localhost": {"origin": url.rstrip("/")}}
    config.write_text(yaml.safe_dump({"state_dir": str(state), "sites": sites}))
    subprocess.run([*_COMMAND, "--config", config, "report", "--output", page], check=True)
    return page


def _shoot(tab: Page, url: str, name: str, last: str) -> None:
    """From the top of the page to just below the element `last`."""
    tab.goto(url)
    box = tab.locator(last).first.bounding_box()
    assert box, f"{url} has no {last}"
    height = box["y"] + box["height"] + 16
    tab.screenshot(
        path=_IMAGES / name,
        full_page=True,
        clip={"x": 0, "y": 0, "width": _WIDTH, "height": height},
    )
    print(f"{_IMAGES / name}: {(_IMAGES / name).stat().st_size // 1000} kB")


def main() -> None:
    _IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # Apache's user keeps the state here.
        with _demo(state := Path(folder, "state")) as url, _tab() as tab:
            _shoot(tab, _report(state, url).as_uri(), "report.png", "#time")
            for page in _TOUR:
                tab.goto(url + page)

            def knows_the_tour() -> bool:
                tab.goto(f"{url}adaptive/")
                return "Read next after “Craters" in tab.content()

            eventually(knows_the_tour)
            _shoot(tab, f"{url}adaptive/", "page.png", ".adaptive-why")
            _shoot(
                tab, f"{url}adaptive/search?q=guides", "search.png", ".adaptive-results li >> nth=4"
            )


if __name__ == "__main__":
    main()
