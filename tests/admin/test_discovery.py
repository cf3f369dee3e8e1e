import pytest
import yaml

from apache_adaptive.admin.httpd_config_reader import inspect_httpd
from apache_adaptive.admin.vhost_discovery import find_logs, find_sites, is_ambiguous, uses_remoteip
from apache_adaptive.admin.yaml_editing import with_entries


def test_sites_and_logs_come_from_apaches_own_view(rig):
    rig.server = r"""
        Listen 127.0.0.1:8443
        Define SHOP shop.example
        LogFormat "%v %h %t \"%r\" %>s" named
        CustomLog all.log named
        <VirtualHost 127.0.0.1:8443>
            ServerName https://${SHOP}:443
            ServerAlias *.shop.example store.example
            RemoteIPHeader X-Client
        </VirtualHost>
        <VirtualHost *:@PORT@>
            ServerName example.edu
            Redirect permanent / http://www.example.edu/
        </VirtualHost>
    """
    rig.configure()
    config = inspect_httpd(rig.apache.file)
    sites = {
        name: (s.origin, s.connect, s.aliases, s.address_header)
        for name, s in find_sites(config).items()
    }
    assert sites == {
        "shop.example": (
            "https://shop.example",
            "http://127.0.0.1:8443",
            ("*.shop.example", "store.example"),
            "X-Client",
        ),
        "www.example.edu": (
            f"http://www.example.edu:{rig.port}",
            f"127.0.0.1:{rig.port}",
            ("example.edu",),
            None,
        ),
    }
    logs = {log.file.name: (log.site, "User-Agent" in log.layout) for log, _ in find_logs(config)}
    assert logs == {"access.log": ("www.example.edu", True), "all.log": (None, False)}
    assert not uses_remoteip(config)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# note\nmount: /a",
        "sites:  # note\n    old: {}\nmount: /a\n",
        "sites:\n# note\nmount: /a\n",
        "sites:",
    ],
)
def test_additions_keep_what_the_operator_wrote(text):
    edited = with_entries(text, "sites", {"new": {"aliases": ["x"]}})
    before = yaml.safe_load(text) or {}
    assert yaml.safe_load(edited) == before | {
        "sites": (before.get("sites") or {}) | {"new": {"aliases": ["x"]}}
    }
    assert ("# note" in edited) == ("# note" in text)


@pytest.mark.parametrize(
    ("docroot", "rules", "ambiguous"),
    [
        ("@DOCROOT@", "", False),
        ("@FOLDER@", "", True),
        ("@DOCROOT@", "<Location /staff>\nRequire all denied\n</Location>", True),
    ],
)
def test_vhosts_of_one_name_must_show_the_same(rig, docroot, rules, ambiguous):
    rig.vhost = rules
    rig.server = f"""
        <VirtualHost *:8080>
            ServerName www.example.edu
            DocumentRoot {docroot}
            CustomLog second.log combined
        </VirtualHost>
    """
    rig.configure()
    config = inspect_httpd(rig.apache.file)
    assert is_ambiguous(config, "www.example.edu") == ambiguous
    assert {log.file.name for log, _ in find_logs(config)} == {"access.log", "second.log"}
