# SPDX-License-Identifier: Apache-2.0
"""Install and run the examples of docs/backports.md. Heat 18 has their bugs, and Heat 27 has not."""

import json
import sys

import pytest

from tests import commands
from tests.cloud.heat import with_package
from tests.cloud.install import uv
from tests.cloud.processes import SITE
from tests.functional.examples import files_in

FIRST_RELEASES = {"if_without_else": "23.0.0", "wait_handles": "21.0.1"}
ACTIVE = {
    "if_without_else": "active; wraps Macro.__reduce__ in Heat's core",
    "wait_handles": "active on OS::Heat::UpdateWaitConditionHandle",
}


@pytest.mark.quick
@pytest.mark.probe
@pytest.mark.convergence  # the wrapper mends one bug, and the legacy engine has a second: see two_argument_if
def test_each_is_active_exactly_where_stock_heat_has_the_bug(own_heat, stock_heat, tmp_path):
    source, installed = tmp_path / "source", tmp_path / "installed"
    for name, content in files_in((commands.REPOSITORY / "docs/backports.md").read_text()).items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text(content)
    options = ["--exclude-newer", "2026-12-24", "--python", sys.executable, "--no-deps", "--target", installed]
    uv("pip", "install", *options, *source.iterdir())
    switches = with_package(two_argument_if=False, renewed_wait_handles=False)
    heat, _ = own_heat(switches, PYTHONPATH=f"{SITE}:{installed}")

    def run(*argv, on=heat):
        return commands.heat_fixes(*argv, PYTHONPATH=installed, **on.variables("demo"))

    checks = json.loads(run("status", "--json", "--config-file", heat.config).stdout)["checks"]
    for fix, first_release in FIRST_RELEASES.items():
        (check,) = [each for each in checks if each["check"] == fix]
        assert check["origin"]["first_release"] == first_release
        details = {0: "not needed on this Heat", 1: ACTIVE[fix]}
        assert check["details"] == details[run("verify", fix, on=stock_heat).returncode]
    assert run("verify", *ACTIVE).returncode == 0
