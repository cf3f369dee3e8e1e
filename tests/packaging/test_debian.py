"""The Debian package, installed on a fresh system under real systemd. Needs root."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = [pytest.mark.packaging, pytest.mark.xdist_group("debian")]

PROJECT = Path(__file__).parents[2]
UNIT = """
[Unit]
After=apache2.service apache-adaptive.service
SuccessAction=poweroff
FailureAction=poweroff
[Service]
Type=oneshot
Environment=DEBIAN_FRONTEND=noninteractive
ExecStart=/usr/bin/python3 -u /root/scenario.py
StandardOutput=truncate:/root/output
StandardError=inherit
"""


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(PROJECT / "packaging" / "build-deb", folder)
    return next(folder.glob("apache-adaptive_*.deb"))


def test_lintian_has_no_complaint(package):
    assert not re.findall("(?m)^[EW]: .*", run("lintian", "--fail-on", "error,warning", package))


def newer_version(package, folder, target):
    run("dpkg-deb", "--raw-extract", package, folder)
    control = folder / "DEBIAN" / "control"
    control.write_text(re.sub("(?m)^Version: .*", r"\g<0>+1", control.read_text()))
    run("dpkg-deb", "--build", folder, target)


def test_install_setup_reboot_upgrade_and_purge(package, tmp_path):
    root = tmp_path / "root"
    depends = re.findall(r"(?:^|, )([\w-]+)", run("dpkg-deb", "--field", package, "Depends"))
    base = ["systemd", "systemd-sysv", "dbus", "curl", "logrotate", "procps", "ssl-cert"]
    run("mmdebstrap", "--variant=apt", f"--include={','.join(base + depends)}", "bookworm", root)
    try:
        shutil.copy(package, root / "root" / "first.deb")
        newer_version(package, tmp_path / "newer", root / "root" / "second.deb")
        shutil.copy(Path(__file__).with_name("scenario.py"), root / "root")
        (root / "etc/systemd/system/scenario.service").write_text(UNIT)
        wanted = root / "etc/systemd/system/multi-user.target.wants/scenario.service"
        wanted.symlink_to("../scenario.service")
        for boot in ("first_boot", "second_boot"):
            options = ["--private-network", "--register=no", "--keep-unit", "--link-journal=no"]
            run("systemd-nspawn", "-D", root, "--boot", *options, "--console=pipe")
            output = (root / "root" / "output").read_text()
            print(output)
            assert f"PASSED {boot}" in output
    finally:
        shutil.rmtree(root)
