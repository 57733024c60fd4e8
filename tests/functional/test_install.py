# SPDX-License-Identifier: Apache-2.0
"""Install outside the checkout, in each way that the README offers, and run an engine from there."""

import importlib.metadata
import subprocess
import sys
import tarfile
import zipfile

import pytest

from heat_fixes.patching import discovery
from heat_fixes.probes import Sandbox
from tests import commands
from tests.cloud.heat import running_heat
from tests.cloud.install import uv

pytestmark = [pytest.mark.slow, pytest.mark.convergence]


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """What is committed, as a wheel, an sdist and a git URL."""
    directory = tmp_path_factory.mktemp("sources")
    subprocess.check_call(["git", "clone", "--quiet", commands.REPOSITORY, directory / "clone"])
    uv("build", directory / "clone", "--out-dir", directory)
    (wheel,), (sdist,) = directory.glob("*.whl"), directory.glob("*.tar.gz")
    return {"wheel": wheel, "sdist": sdist, "git": f"git+file://{directory}/clone"}


def test_the_wheel_has_only_the_package_and_the_sdist_what_packagers_need(sources):
    assert {name.split("/")[0].split("-")[0] for name in zipfile.ZipFile(sources["wheel"]).namelist()} == {"heat_fixes"}
    with tarfile.open(sources["sdist"]) as sdist:
        assert {"LICENSE", "tox.ini", "docs/heat-fixes.1"} <= {name.partition("/")[2] for name in sdist.getnames()}


@pytest.mark.parametrize("source", [pytest.param("wheel", marks=pytest.mark.quick), "sdist", "git"])
def test_install_enable_verify_and_uninstall(cloud, own_heat, sources, tmp_path, source):
    venv, plugins = tmp_path / "venv", tmp_path / "plugins"

    def packages():
        return set(
            subprocess.check_output(["uv", "--quiet", "pip", "freeze", "--python", venv], text=True).splitlines()
        )

    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv, f"openstack-heat=={importlib.metadata.version('openstack-heat')}", "PyMySQL")
    before = packages()
    uv("pip", "install", "--python", venv, sources[source])
    assert len(packages() ^ before) == 1

    program, settings = venv / "bin/heat-fixes", {"DEFAULT": {"plugin_dirs": plugins}}
    (tmp_path / "heat.conf").write_text(f"[DEFAULT]\nplugin_dirs = {plugins}\n")
    assert commands.run(program, "enable", "--config-file", tmp_path / "heat.conf", cwd=tmp_path).returncode == 0
    heat, _ = own_heat(settings, prefix=venv)
    fix = next(name for name, fix in discovery.installed().items() if fix.default)
    result = commands.run(program, "verify", fix, cwd=tmp_path, **heat.variables())
    assert result.returncode == 0, result.stdout

    uv("pip", "uninstall", "--python", venv, "heat-fixes")
    with running_heat(cloud, settings, prefix=venv) as heat:
        assert "heat-fixes is not loaded" in heat.log()
        assert Sandbox(heat.connect("demo")).heat("GET", "/stacks") == {"stacks": []}
