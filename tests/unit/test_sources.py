# SPDX-License-Identifier: Apache-2.0
"""What a reviewer would check in the source of each fix."""

import ast
import importlib.util
import re
import sys
from pathlib import Path

import pytest

from heat_fixes.patching import discovery
from tests import commands

ROOT = commands.REPOSITORY
FOLDERS = {path.parent.name: path.parent for path in ROOT.glob("heat_fixes/fixes/*/*/__init__.py")}
FIXES = sorted(FOLDERS)
# The loader checks these for every fix by using them.
FRAMEWORK = ("heat_fixes.stand_ins", "heat_fixes.heatlib.stock", "heat_fixes.heatlib.stored_stacks")


def package_of(fix):
    return ".".join(FOLDERS[fix].relative_to(ROOT).parts)


def source_of(module):
    return Path(importlib.util.find_spec(module).origin).read_text()


def imports_of(module):
    for node in ast.walk(ast.parse(source_of(module))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("heat_fixes"):
            for alias in node.names:
                child = f"{node.module}.{alias.name}"
                yield child if child in sys.modules else node.module


def modules_behind(fix):
    found, waiting = set(), [package_of(fix)]
    while waiting:
        module = waiting.pop()
        if module not in found and module != "heat_fixes" and not module.startswith(FRAMEWORK):
            found.add(module)
            waiting.extend(imports_of(module))
    return found


def used_in(source):
    """Return the private names and client methods that a module uses, apart from those that it defines."""
    used, defined = set(re.findall(r'(?:retry\.neutron\(\w+, "|\.client\([\w"]*\)\.)(\w+)["(]', source)), set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and re.match(
            "_(?!asdict|make$)[a-z]", node.attr
        ):  # those are a named tuple's
            is_own = isinstance(node.ctx, ast.Store) and getattr(node.value, "id", "") == "self"
            (defined if is_own else used).add(node.attr)
        elif isinstance(node, ast.FunctionDef):
            defined.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            defined.add(node.id)
    return used, defined


@pytest.mark.parametrize("name", FIXES)
def test_a_fix_declares_all_that_it_and_heatlib_use_in_heat(registry, name):
    from heat_fixes.patching import compatibility

    fix = discovery.installed()[name]
    declared = list(compatibility.requirements(fix))
    used, defined = set(), set()
    for module in modules_behind(name):
        assert [each for each in getattr(sys.modules[module], "REQUIRES", ()) if each not in declared] == [], module
        uses, definitions = used_in(source_of(module))
        used, defined = used | uses, defined | definitions
    paths = re.findall(r"(\w+)['\"]", repr([*declared, *fix.wrappers]))
    assert used - defined - set(paths) == set()


@pytest.mark.parametrize("name", FIXES)
def test_a_fix_is_one_unit(registry, name):
    fix = discovery.installed()[name]
    assert [other for other in FIXES if name in other] == [name], "its files are those with its name in their paths"
    assert fix.probes == f"{package_of(name)}.probe:PROBES" and all(mixin.__doc__ for mixin in fix.mixins.values())
    assert (ROOT / f"tests/fixes/{name}/test_unit.py").exists()
    assert (ROOT / f"tests/fixes/{name}/test_functional.py").exists() or fix.origin.change, "a backport's probe will do"
    assert f"(fixes/{name}.md)" in (ROOT / "docs/symptoms.md").read_text()
    page = (ROOT / f"docs/fixes/{name}.md").read_text()
    upstream = re.findall(r"\b[0-9a-f]{7,9}\b", f"{fix.origin.bug} {fix.origin.change}")
    assert [each for each in (*upstream, fix.origin.first_release or "Not fixed upstream") if each not in page] == []


def test_each_file_has_a_licence_header():
    paths = [path for top in ("heat_fixes", "tests", "tools", "devstack") for path in (ROOT / top).rglob("*")]
    sources = [path for path in paths if path.suffix in (".py", ".sh") and path.stat().st_size]
    assert len(sources) > 100
    assert [path for path in sources if "# SPDX-License-Identifier: Apache-2.0" not in path.read_text()[:120]] == []


def test_a_fix_is_unsupported_if_heat_lacks_what_a_module_that_it_imports_requires(registry, monkeypatch):
    from heat_fixes import Fix
    from heat_fixes.heatlib import database, replacements
    from heat_fixes.patching import compatibility

    monkeypatch.setattr(database, "REQUIRES", ["heat.engine.stack:Stack.gone"])
    fix = Fix("Made up.", wrappers={"heat.engine.stack:Stack.store": replacements.is_going})
    assert "heat.engine.stack:Stack.gone" in compatibility.missing(fix)
