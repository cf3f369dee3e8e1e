"""Each fault that `doctor` names, planted and found."""

import os
import subprocess

import pytest

from apache_adaptive.admin import private_apache
from tests.logs_by_hand import FIREFOX, Command, backdate_snapshot, eventually
from tests.rig import SITE, html, sections


def doctor(rig):
    command = Command([*rig.runtime.interpreter(), "-m", "apache_adaptive", "--config", rig.config])
    done = command.run("doctor", "--httpd-config", rig.apache.file)
    failures = "FAIL" + done.stdout.partition("FAIL")[2] if "FAIL" in done.stdout else ""
    assert done.returncode == bool(failures), done.stderr
    return failures or done.stdout


def running(rig):
    rig.write(sections()).start().mine()
    rig.watch()
    eventually((rig.state / "miner.lock").exists)
    return rig


def test_probe_is_found_at_each_stage(rig):
    report = doctor(running(rig))
    assert (
        "FAIL" not in report and "reached the store" in report and "miner saw the probe" in report
    )
    assert "recognised 18 articles and 4 listings" in report
    assert rig.cli.sessions() == [] and rig.cli.json("status")["consumers"] == 1


def test_missing_module(rig, monkeypatch):
    monkeypatch.setattr(
        private_apache, "_MODULES", private_apache._MODULES.replace("usertrack", "")
    )
    assert "a2enmod usertrack" in doctor(running(rig))


@pytest.mark.parametrize(
    ("vhost", "fix"),
    [
        ("RewriteEngine on\nRewriteRule ^ /index.html [PT]", "RewriteRule ^/adaptive(/|$) - [L]"),
        ("<Location />\nProxyPass http://127.0.0.1:9/\n</Location>", "<Location /adaptive>"),
        ("RemoteIPHeader X-Client", "address_header"),
    ],
)
def test_vhost_that_gets_in_the_way_and_the_printed_fix(rig, vhost, fix):
    rig.vhost, rig.modules = vhost, "mpm_event proxy proxy_http"
    report = doctor(running(rig))
    assert fix in report
    if "shadows" in report:
        lines = "\n".join(line for line in report.splitlines() if line.startswith("    "))
        fixed = f"{lines}\n{vhost}" if "Rewrite" in fix else f"{vhost}\n{lines}"
        rig.apache.file.write_text(rig.apache.file.read_text().replace(vhost, fixed))
        rig.apache.reload()
        eventually(lambda: "sees" in rig.visitor().get("/adaptive/canary").text)


def test_buffered_logs(rig):
    rig.before_snippet = "BufferedLogs On"
    assert "BufferedLogs holds views back" in doctor(running(rig))


def test_consumer_that_stores_nothing(rig):
    rig.before_snippet = 'Define ADAPTIVE_PIPE "cat >/dev/null"'
    assert "did not reach the store" in doctor(running(rig))


def test_permissions(rig):
    running(rig).visitor().browse("/")
    eventually(rig.events)
    os.chown(rig.state / "store" / "ledger.sqlite", 0, 0)
    assert "chown -R nobody:" in doctor(rig)


def test_yaml_that_apache_has_not_been_given(rig):
    running(rig).settings["sessions"] = {"retention": "30d"}
    rig.save_settings()
    assert "ADAPTIVE_COOKIE_SECONDS differs from the YAML" in doctor(rig)


def test_proxy_without_mod_remoteip(rig):
    running(rig)
    for number in range(20):
        rig.visitor(User_Agent=f"{FIREFOX}.{number}").browse("/")
    eventually(lambda: rig.visitor().browse("/") and "mod_remoteip" in rig.cli.run("status").stdout)
    assert "set up mod_remoteip" in doctor(rig)


def test_stale_snapshot(rig):
    rig.write(sections()).start().mine()
    backdate_snapshot(rig.state, hours=3)
    os.utime(rig.state / "sites" / SITE / "lock", (0, 0))
    rig.visitor().browse("/")
    report = doctor(rig)
    assert "snapshot is stale" in report and "miner is not running" in report
    assert rig.cli.run("status").returncode == 1


def test_unreachable_origin(rig):
    running(rig).apache.stop()
    assert "origin is unreachable" in doctor(rig)
    eventually(lambda: rig.cli.run("status").returncode == 2)


def test_low_disk(rig, request):
    options = f"size=50m,mode=755,uid={rig.state.stat().st_uid},gid={rig.state.stat().st_gid}"
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", rig.state], check=True)
    request.addfinalizer(lambda: subprocess.run(["umount", "-l", rig.state], check=True))
    assert "the disk is low" in doctor(running(rig))


def test_a_site_with_one_page_and_a_filter_that_would_run_twice(rig):
    rig.vhost = "SetOutputFilter SUBSTITUTE\nInclude @CONF@/widget.conf"
    rig.write({"index.html": html("Home")}).start().mine()
    report = doctor(rig)
    assert "only one page is public: the home page has no link" in report and "Ready" not in report
    assert "runs Substitute rules twice" in report
