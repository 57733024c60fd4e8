# SPDX-License-Identifier: Apache-2.0
"""From release 1.0.0, as docs/upgrading.md says: upgrade, roll back, and remove, by either route."""

import contextlib
import importlib.metadata
import subprocess
import sys

import pytest

import heat_fixes
from heat_fixes.probes import Sandbox
from heat_fixes.probes.wiring import addresses
from tests import commands
from tests.cloud.heat import plugin_dir, running_heat
from tests.cloud.install import uv
from tests.functional import support as s

pytestmark = [pytest.mark.slow, pytest.mark.convergence, pytest.mark.needs("keep_group_ports")]
URL = f"git+file://{commands.REPOSITORY}"
RELEASE = "b18d308"


@pytest.mark.parametrize("route", ["enable", "plugin_dirs"])
def test_a_stack_lives_through_it_all(cloud, networks, tmp_path, route):
    venv, config, database = tmp_path / "venv", tmp_path / "heat.conf", "upgrade_" + Sandbox.unique("")[-8:]

    def pip(*words):
        subprocess.run([venv / "bin/python", "-m", "pip", "--quiet", *words], check=True, cwd=tmp_path)

    def command(*words):
        return commands.run(venv / "bin/heat-fixes", *words, cwd=tmp_path)

    @contextlib.contextmanager
    def restarted(plugin_dirs):
        with running_heat(cloud, {"DEFAULT": {"plugin_dirs": plugin_dirs}}, prefix=venv, database=database) as heat:
            yield heat, Sandbox(heat.connect("demo"))
        assert heat.swallowed_errors() == []

    uv("venv", "--seed", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv, f"openstack-heat=={importlib.metadata.version('openstack-heat')}", "PyMySQL")
    pip("install", f"{URL}@{RELEASE}")
    plugins = tmp_path / "plugins" if route == "enable" else plugin_dir(venv)
    config.write_text(f"[DEFAULT]\nplugin_dirs = {plugins}\n")
    assert command("enable", "--config-file", config).returncode == 0
    with restarted(plugins) as (_, sandbox):
        stack = s.create_group(sandbox, 1, s.member(networks, with_server=False))
        first = addresses(stack)

    pip("install", "--upgrade", URL)
    head = subprocess.check_output(["git", "-C", commands.REPOSITORY, "rev-parse", "HEAD"], text=True)
    build = f"heat-fixes {heat_fixes.__version__} (commit {head[:12]})"
    assert command("--version").stdout == f"{build}\n"
    assert command("status", "--config-file", config).returncode == 0
    with restarted(plugins) as (heat, sandbox):
        assert f"{build} is loading" in heat.log()
        second = addresses(s.through(sandbox, stack).update(parameters={"count": 2}))

    pip("install", f"{URL}@{RELEASE}")
    assert command("--version").returncode == 2  # that release has no such option
    with restarted(plugins) as (_, sandbox):
        third = addresses(s.through(sandbox, stack).update(parameters={"count": 3}))
    assert first.items() < second.items() < third.items()

    pip("install", "--upgrade", URL)
    if route == "enable":
        assert command("disable", "--config-file", config).returncode == 0
    pip("uninstall", "--yes", "heat-fixes")
    with restarted(plugins if route == "enable" else "/nonexistent") as (heat, sandbox):
        assert " heat_fixes " not in heat.log()
        assert addresses(s.through(sandbox, stack)) == third
        s.through(sandbox, stack).delete()
