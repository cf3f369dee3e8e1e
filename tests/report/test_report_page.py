"""The report in a browser."""

import pytest
import yaml

from tests.logs_by_hand import visits

LONG = "/" + "a-very-long-name" * 12 + ".html"
MANY = [[f"/s{n}/", f"/s{n}/1.html"] for n in range(100) for _ in range(3 + 60 // (n + 1))]
CASES = {
    "empty": ([], "There are no sessions yet", 0),
    "one visitor": ([["/"]], "too few visitors", 0),
    "one profile": ([["/", "/a/", "/b/", LONG]] * 4, "The only profile", 1),
    "100 profiles": (MANY, "93 smaller profiles", 100),
}
OVERLAPS = """() => {
    const circles = [...document.querySelectorAll("circle")].map(
        circle => ["cx", "cy", "r"].map(name => Number(circle.getAttribute(name))));
    return circles.flatMap(([x, y, r], at) => circles.slice(0, at).filter(
        ([u, v, s]) => !(Math.hypot(x - u, y - v) >= r + s))).length;
}"""


@pytest.mark.parametrize("case", CASES)
def test_page_stands_alone_and_fits_a_phone(cli, tmp_path, tab, case):
    sessions, phrase, profiles = CASES[case]
    settings = {"mining": {"clusters": max(1, profiles), "trim": 0}}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(settings))
    cli("import", "-", input=visits(sessions, gap=600))
    cli("report", "--output", file := tmp_path / "report.html")

    requests, messages = [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: messages.append(message.text))
    tab.set_viewport_size({"width": 340, "height": 700})
    tab.goto(file.as_uri())
    assert phrase in tab.inner_text("main")
    assert (requests, messages) == ([file.as_uri()], [])
    assert tab.evaluate("document.documentElement.scrollWidth") == 340
    assert (tab.locator("circle").count(), tab.evaluate(OVERLAPS)) == (profiles, 0)
    targets = tab.eval_on_selector_all("a", "links => links.map(link => link.hash)")
    assert all(tab.locator(target).count() == 1 for target in set(targets))
    if profiles > 1:
        tab.click("text=93 smaller profiles")
        assert tab.locator("details[open]").count() == 3
