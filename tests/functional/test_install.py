# SPDX-License-Identifier: Apache-2.0
"""Install outside the checkout, in each way that the README offers, and run an engine from there."""

import re
import subprocess
import tarfile
import zipfile

import pytest

from heat_fixes.patching import discovery
from heat_fixes.probes import Sandbox
from tests import commands
from tests.cloud.heat import plugin_dir, running_heat
from tests.cloud.install import uv
from tests.functional import installs
from tests.unit.site import START_ENGINE

pytestmark = [pytest.mark.slow, pytest.mark.convergence]


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    return installs.build(tmp_path_factory.mktemp("sources"))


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

    installs.stock_heat_in(venv)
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


def test_the_documented_upgrade_gets_another_commit_of_the_same_version(tmp_path):
    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", "-C", tmp_path / "clone", *identity, *words], text=True).strip()

    def version():
        return commands.run(venv / "bin/heat-fixes", "--version", cwd=tmp_path).stdout

    venv, url = tmp_path / "venv", installs.build(tmp_path)["git"]
    installs.stock_heat_in(venv)
    uv("pip", "install", "--python", venv, "pip")
    subprocess.check_call([venv / "bin/pip", "install", "--quiet", url])
    assert git("rev-parse", "HEAD")[:12] in version()
    git("commit", "--allow-empty", "--message", "Later")
    page = (commands.REPOSITORY / "docs/upgrading.md").read_text()
    words = re.search(r"^    pip (install .*) URL$", page, re.MULTILINE)[1].split()
    subprocess.check_call([venv / "bin/pip", *words, "--quiet", url])
    assert git("rev-parse", "HEAD")[:12] in version()

    (tmp_path / "heat.conf").write_text(f"[DEFAULT]\nplugin_dirs = {plugin_dir(venv)}\n")
    engine = commands.run(
        venv / "bin/python", "-c", START_ENGINE, "--config-file", tmp_path / "heat.conf", cwd=tmp_path
    )
    assert f"{version().strip()} is loading" in engine.stdout
