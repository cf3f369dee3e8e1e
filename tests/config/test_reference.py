"""The manual and the example file agree with the schema."""

import re
import runpy
from dataclasses import fields, is_dataclass
from pathlib import Path

import yaml

from apache_adaptive.admin.httpd_config_writer import shared_defines
from apache_adaptive.config import Settings, Site, Words, load_settings
from apache_adaptive.config.settings import Overridable

PROJECT = Path(__file__).parents[2]
GENERATOR = runpy.run_path(str(PROJECT / "packaging/settings_reference.py"))
SPECS = {key: spec for key, spec, _ in GENERATOR["all_settings"]()}
PAGE = (PROJECT / "docs/configuration.md").read_text()
DEFAULTS = dict(re.findall(r"(?m)^\| `([\w.]+)` \| (.*?) \|", PAGE))


def keys_of(section, prefix=""):
    for declared in fields(section):
        value = getattr(section, declared.name)
        if is_dataclass(value) and declared.name != "words":
            yield from keys_of(value, f"{prefix}{declared.name}.")
        else:
            yield prefix + declared.name


def loaded(folder, values):
    """The settings for a file with these dotted keys, and a site called a.example."""
    document = {"state_dir": "state", "sites": {"a.example": {}}}
    for key, value in values.items():
        *sections, name = (part.replace("NAME", "a.example") for part in key.split("."))
        place = document
        for section in sections:
            place = place.setdefault(section, {})
        place[name] = value
    (folder / "config.yaml").write_text(yaml.safe_dump(document))
    return load_settings(folder / "config.yaml")


def test_the_reference_is_made_from_the_schema():
    assert GENERATOR["with_tables"](PAGE) == PAGE, "run `make docs`"


def test_the_reference_lists_exactly_the_settings():
    of_site = {each.name for each in fields(Site)} - {each.name for each in fields(Overridable)}
    expected = set(keys_of(Settings())) - {"sites"}
    expected |= {f"sites.NAME.{key}" for key in of_site - {"name"}}
    assert set(DEFAULTS) == expected
    assert all(f"`{word.name}`" in PAGE for word in fields(Words))


def test_writing_the_listed_defaults_changes_nothing(tmp_path):
    written = {
        key: yaml.safe_load(text) for key, text in DEFAULTS.items() if text != SPECS[key].if_unset
    }
    assert len(written) > 25
    assert loaded(tmp_path, written) == loaded(tmp_path, {"state_dir": str(Settings().state_dir)})


def test_the_keys_marked_for_apache_are_those_that_reach_it(tmp_path):
    (tmp_path / "other-secret").write_text("s" * 32)
    base = {"cookie.mode": "consent"}
    changes = {
        "state_dir": "elsewhere",
        "secret_file": "other-secret",
        "mount": "/other",
        "cookie.mode": "none",
        "cookie.consent": "agreed",
        "logs.trusted_proxies": "192.0.2.1",
        "sessions.retention": "1d",
        "sessions.timeout": "1m",
        "sites.NAME.enabled": False,
        "sites.NAME.connect": "127.0.0.1:8080",
        "sites.NAME.origin": "http://b.example",
        "sites.NAME.address_header": "X-Real-IP",
    }
    before = shared_defines(loaded(tmp_path, base), False)
    reaching = {
        key
        for key, value in changes.items()
        if shared_defines(loaded(tmp_path, base | {key: value}), False) != before
    }
    assert reaching == {key for key, spec in SPECS.items() if spec.for_apache}


def test_the_example_file_loads_when_uncommented_and_marks_the_same_keys(tmp_path):
    example = (PROJECT / "conf/config.yaml").read_text()
    text = "\n".join(re.findall(r"(?m)^# ( *[\w.]+:(?: .*)?)$", example))
    (tmp_path / "config.yaml").write_text(text)
    assert load_settings(tmp_path / "config.yaml").suggestions.holdout == 0.05

    def scalars(node, prefix=""):
        for key, value in node.value:
            name = "NAME" if prefix == "sites." else key.value
            if prefix + name in SPECS:
                yield prefix + name, text.splitlines()[key.start_mark.line]
            else:
                yield from scalars(value, f"{prefix}{name}.")

    marked = {key: "(Apache)" in line for key, line in scalars(yaml.compose(text))}
    assert len(marked) > 15 and marked == {key: SPECS[key].for_apache for key in marked}
