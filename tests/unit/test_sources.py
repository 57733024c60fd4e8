# SPDX-License-Identifier: Apache-2.0
"""What a reviewer would check in the source of each fix."""

import ast
import importlib.util
import re
import sys
from pathlib import Path

import pytest

from heat_fixes import discovery
from tests import commands

ROOT = commands.REPOSITORY
FIXES = [path.stem for path in ROOT.glob("heat_fixes/fixes/*") if not path.name.startswith("_")]
# The loader checks these for every fix by using them.
FRAMEWORK = ("heat_fixes.cli", "heat_fixes.heat_classes", "heat_fixes.stand_ins", "heat_fixes.stock")


def source_of(module):
    return Path(importlib.util.find_spec(module).origin).read_text()


def imports_of(module):
    for node in ast.walk(ast.parse(source_of(module))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("heat_fixes"):
            for alias in node.names:
                child = f"{node.module}.{alias.name}"
                yield child if child in sys.modules else node.module


def modules_behind(fix):
    found, waiting = set(), [f"heat_fixes.fixes.{fix}"]
    while waiting:
        module = waiting.pop()
        if module not in found and module != "heat_fixes" and not module.startswith(FRAMEWORK):
            found.add(module)
            waiting.extend(imports_of(module))
    return found


def leaned_on(source):
    """Return the private names and client methods that a module uses, apart from those that it defines."""
    used, defined = set(re.findall(r'(?:ask_neutron\(\w+, "|\.client\([\w"]*\)\.)(\w+)["(]', source)), set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and re.match("_[a-z]", node.attr):
            is_own = isinstance(node.ctx, ast.Store) and getattr(node.value, "id", "") == "self"
            (defined if is_own else used).add(node.attr)
        elif isinstance(node, ast.FunctionDef):
            defined.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            defined.add(node.id)
    return used, defined


@pytest.mark.parametrize("name", FIXES)
def test_a_fix_declares_all_that_it_and_its_helpers_lean_on(registry, name):
    from heat_fixes import hooks

    fix = discovery.installed()[name]
    declared = list(hooks.requirements(fix.requires))
    used, defined = set(), set()
    for module in modules_behind(name):
        assert [
            each for each in hooks.requirements(getattr(sys.modules[module], "REQUIRES", ())) if each not in declared
        ] == []
        uses, definitions = leaned_on(source_of(module))
        used, defined = used | uses, defined | definitions
    paths = re.findall(r"(\w+)['\"]", repr([*declared, *fix.wrappers]))
    assert used - defined - set(paths) == set()


@pytest.mark.parametrize("name", FIXES)
def test_a_fix_is_one_unit(registry, name):
    fix = discovery.installed()[name]
    assert {module.split(".")[2] for module in modules_behind(name) if module.startswith("heat_fixes.fixes.")} == {name}
    assert [other for other in FIXES if name in other] == [name], "its files are those with its name in their paths"
    assert fix.probes == f"heat_fixes.probes.{name}:PROBES" and all(mixin.__doc__ for mixin in fix.mixins.values())
    assert (ROOT / f"tests/unit/fixes/test_{name}.py").exists()
    assert (ROOT / f"tests/functional/fixes/test_{name}.py").exists() or fix.origin.change, "a backport's probe will do"
    assert f"(fixes/{name}.md)" in (ROOT / "docs/symptoms.md").read_text()
    assert f"Origin: {fix.origin}." in " ".join((ROOT / f"docs/fixes/{name}.md").read_text().split())


def test_each_file_has_a_licence_header():
    paths = [path for top in ("heat_fixes", "tests", "tools", "devstack") for path in (ROOT / top).rglob("*")]
    sources = [path for path in paths if path.suffix in (".py", ".sh") and path.stat().st_size]
    assert len(sources) > 100
    assert [path for path in sources if "# SPDX-License-Identifier: Apache-2.0" not in path.read_text()[:120]] == []
