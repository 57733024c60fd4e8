# SPDX-License-Identifier: Apache-2.0
"""Install and run the example of docs/backports.md. Heat 18 has its bug, and Heat 27 has not."""

import json
import re
import sys

import pytest

from tests import commands
from tests.cloud.heat import with_package
from tests.cloud.install import uv
from tests.cloud.processes import SITE


@pytest.mark.quick
@pytest.mark.probe
@pytest.mark.convergence  # the example mends one bug, and the legacy engine has a second: see two_argument_if
def test_it_is_active_exactly_where_stock_heat_has_the_bug(own_heat, stock_heat, tmp_path):
    source, installed = tmp_path / "source", tmp_path / "installed"
    source.mkdir()
    page = (commands.REPOSITORY / "docs/backports.md").read_text()
    for name, content in re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)```", page, re.MULTILINE | re.DOTALL):
        (source / name).write_text(content)
    uv(
        "pip",
        "install",
        "--exclude-newer",
        "2026-12-24",
        "--python",
        sys.executable,
        "--no-deps",
        "--target",
        installed,
        source,
    )
    heat, _ = own_heat(with_package(two_argument_if=False), PYTHONPATH=f"{SITE}:{installed}")

    def run(*argv, on=heat):
        return commands.heat_fixes(*argv, PYTHONPATH=installed, **on.variables("demo"))

    checks = json.loads(run("status", "--json", "--config-file", heat.config).stdout)["checks"]
    (check,) = [each for each in checks if each["check"] == "if_without_else"]
    assert check["origin"]["first_release"] == "23.0.0"
    details = {0: "not needed on this Heat", 1: "active; wraps Macro.__reduce__ in Heat's core"}
    assert check["details"] == details[run("verify", "if_without_else", on=stock_heat).returncode]
    assert run("verify", "if_without_else").returncode == 0
