# SPDX-License-Identifier: Apache-2.0
"""Each fix can be dropped as docs/packaging.md says, and a package build would notice if it were gutted."""

import ast
import re
import subprocess
import sys
import zipfile

import pytest

from heat_fixes import advisories
from heat_fixes.patching import discovery
from tests import commands
from tests.cloud.install import uv

pytestmark = pytest.mark.parametrize("fix", discovery.installed())
# These take minutes, and test made-up fixes or the harness.
OF_THE_FRAMEWORK = ["commands", "devstack", "loading", "histories", "release", "export"]


@pytest.fixture
def clone(tmp_path):
    subprocess.check_call(["git", "clone", "--quiet", commands.REPOSITORY, tmp_path / "clone"])
    return tmp_path / "clone"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """A Python that has Heat and pytest, and not this checkout's package."""
    venv = tmp_path_factory.mktemp("venv")
    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv, "openstack-heat==27.0.1", "pytest")
    return venv / "bin/python"


def run(directory, *argv):
    environment = {key: value for key, value in commands.environment().items() if key != "PYTHONPATH"}
    # stevedore's cache cannot tell two installs apart that are less than two minutes apart.
    environment["XDG_CACHE_HOME"] = str(directory.with_name("cache"))
    return subprocess.run(argv, cwd=directory, env=environment, capture_output=True, text=True)


def test_dropped(fix, clone, python, tmp_path):
    page = (clone / "docs/packaging.md").read_text().split("## Dropping a fix")[1].split("\n## ")[0]
    for line in re.findall("^    (.+)", page, re.MULTILINE):
        subprocess.run(
            line.replace("group_template_version", fix), shell=True, cwd=clone, check=True, capture_output=True
        )

    uv("build", "--wheel", clone, "--out-dir", tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    assert not [name for name in zipfile.ZipFile(wheel).namelist() if fix in name]
    uv("pip", "install", "--python", python, "--no-deps", "--reinstall", wheel)
    # No fix imports another, so only those of the others' tests that name this one can miss it.
    others = [path for path in clone.glob("tests/fixes/*/test_unit*.py") if fix in path.read_text()]
    unit_tests = [
        "tests/unit",
        *others,
        "-m",
        "not slow",
        *(f"--ignore=tests/unit/test_{name}.py" for name in OF_THE_FRAMEWORK),
    ]
    for tests in (unit_tests, ["--collect-only", "--functional"]):
        result = run(clone, python, "-m", "pytest", "-q", *tests)
        assert result.returncode == 0, result.stdout

    result = run(clone, python, "tools/sync_docs.py")
    assert result.returncode == 0 and (f"Warning: {fix}" in result.stderr) == advisories.is_needed(fix)
    pages = [path for path in [*clone.glob("*.md"), *clone.glob("docs/**/*.*")] if path.suffix != ".png"]
    assert [path.name for path in pages if fix in path.read_text().lower()] == []
    found = run(clone, python, "-c", "from heat_fixes.cli import scan, findings; print(*findings.discovery.fixes())")
    assert set(found.stdout.split()) == set(discovery.installed()) - {fix}


def test_gutted(fix, clone):
    """What `needed` or an import calls stays, so the fix still loads, and only its decisions are gone."""
    for path in clone.glob("heat_fixes/fixes/**/*.py"):
        if path.parent.name != fix or path.name == "probe.py":
            continue
        source = path.read_text()
        tree = ast.parse(source)
        constants = " ".join(ast.unparse(node) for node in tree.body if isinstance(node, (ast.Assign, ast.AnnAssign)))
        for node in ast.walk(tree):
            if not isinstance(node, ast.FunctionDef) or re.search(rf"\b{node.name}\(", constants):
                continue
            if f"needed={node.name}" not in source:
                node.body = ast.parse("raise NotImplementedError").body
        path.write_text(ast.unparse(tree))
    result = run(clone, sys.executable, "-m", "pytest", "-q", f"tests/fixes/{fix}")
    assert result.returncode == 1 and "NotImplementedError" in result.stdout
