"""The shape of the code, and the docs' agreement with it."""

import ast
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from apache_adaptive import __version__
from apache_adaptive.cli import main

PROJECT = Path(__file__).parents[1]
PACKAGE = PROJECT / "apache_adaptive"
LAYERS = """
    errors units plurals arrays memo system config clustering pages analysis store logs pipe
    sessions profiles snapshots crawler related ranking mining farm backend service evaluation
    search health report web admin cli
"""
DOCS = [PROJECT / "README.md", PROJECT / "CONTRIBUTING.md", *PROJECT.glob("docs/*.md")]


def test_folders_import_only_from_those_above_them():
    order = ["__version__", "OWN_AGENT", "__init__", *LAYERS.split(), "__main__"]
    for file in PACKAGE.rglob("*.py"):
        parts = file.relative_to(PACKAGE).with_suffix("").parts
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                target = (node.module or node.names[0].name).partition(".")[0]
                assert order.index(target) < order.index(parts[0]), f"{file} imports {target}"


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("cli", "numpy yaml"),
        ("pipe.consumer", "numpy"),
        ("snapshots.site_manifest", "numpy"),
        ("farm.backend", "numpy"),
        ("pipe.handler_circuit_breaker", "numpy"),
        ("web.wsgi", "scipy psycopg"),
    ],
)
def test_light_parts_import_nothing_heavy(module, unwanted):
    script = f"import sys, apache_adaptive.{module}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert not set(unwanted.split()) & set(loaded.stdout.split())


def test_every_command_is_documented():
    text = (PROJECT / "docs/commands.md").read_text()
    assert set(re.findall(r"(?m)^\| `([a-z-]+)[ `]", text)) == set(main.commands)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", DOCS, ids=lambda page: page.name)
def test_links_in_the_docs_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_files_that_the_code_and_the_docs_name_exist():
    sources = [*PACKAGE.rglob("*.py"), *PROJECT.glob("conf/*"), *DOCS]
    for source in sources:
        for name in re.findall(r"(?<![\w/.-])(?:\w+/)+\w+\.(?:py|md)\b", source.read_text()):
            places = (PROJECT / name, PACKAGE / name)
            assert any(place.exists() for place in places), f"{source} names {name}"


def test_architecture_lists_every_folder_in_the_order_of_the_layers():
    _, _, rest = (PROJECT / "docs/architecture.md").read_text().partition("## Folders")
    section, _, _ = rest.partition("\n## ")
    listed = re.findall(r"(?m)^\| `(\w+)(?:/|\.py)` ", section)
    assert listed == LAYERS.split()


def test_no_two_public_classes_share_a_name():
    names = Counter(
        node.name
        for file in PACKAGE.rglob("*.py")
        for node in ast.parse(file.read_text()).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_changelogs_name_the_current_version():
    for changelog in ("CHANGELOG.md", "packaging/debian/changelog"):
        assert re.search(r"\d+\.\d+\.\d+", (PROJECT / changelog).read_text())[0] == __version__
