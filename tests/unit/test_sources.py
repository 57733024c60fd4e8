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


# The methods of Heat and of its clients that delete, detach or strip, and the requests that do.
DESTRUCTIVE_METHOD = re.compile(
    r"(?!data_|check_|handle_)(\w+_)?_?(delete|detach|remove|disassociate)(?!_convergence)(_\w+)?"
)
NOT_OF_THE_CLOUD = ("remove", "_delete_called", "converge_would_detach_it", "resource_data_delete")
DESTRUCTIVE_REQUEST = re.compile(r"update_port\(.*(fixed_ips|device_)|update_floatingip\(.*None|_delete['\"]")


def destructive_calls(source):
    """Yield those that are made on an object. `super()` passes Heat's own call on, and a module is the package's."""
    tree = ast.parse(source)
    modules = {alias.name for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) for alias in node.names}
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and DESTRUCTIVE_METHOD.fullmatch(node.attr):
            holder = ast.get_source_segment(source, node.value)
            if holder not in ("super()", *modules) and node.attr not in NOT_OF_THE_CLOUD:
                yield node.attr
        elif isinstance(node, ast.Call):
            yield from DESTRUCTIVE_REQUEST.findall(" ".join(ast.get_source_segment(source, node).split()))


@pytest.mark.parametrize(
    "call",
    [
        'r.client("nova").servers.delete(server_id)',
        "r.client().servers.interface_detach(server_id, port_id)",
        "retry.call(r.client().remove_extra_routes_from_router, router_id)",
        "server._delete_internal_port(port_id)",
        'neutron.update_port(port_id, {"port": {"fixed_ips": []}})',
        'neutron.update_floatingip(ip, {"floatingip": {"port_id": None}})',
        'getattr(octavia, kind + "_delete")(physical_id)',
    ],
)
def test_a_destructive_call_is_recognised(call):
    assert list(destructive_calls(call))


def test_only_the_gate_deletes_detaches_or_strips():
    paths = [path for top in ("fixes", "heatlib") for path in (ROOT / "heat_fixes" / top).rglob("*.py")]
    found = {path.name for path in paths if path.name != "probe.py" and any(destructive_calls(without_needed(path)))}
    assert found == {"gate.py"}


def without_needed(path):
    """A fix's `needed` tries Heat's own deletions, on mocks."""
    return re.sub(r"(?m)^def _\w+\(\) -> bool:\n(?:(?: .*)?\n)+", "", path.read_text())


def test_each_fix_that_uses_the_journal_or_a_mark_declares_their_wrappers(registry):
    from heat_fixes.heatlib import upkeep

    uses = re.compile(r"journal\.[A-Z]|removal\.(Plan|is_removed)|KeptUnlessBroken")
    users = [name for name in FIXES if any(uses.search(path.read_text()) for path in FOLDERS[name].glob("*.py"))]
    assert [name for name in users if upkeep.WRAPPERS.items() - discovery.installed()[name].wrappers.items()] == []


def test_each_file_has_a_licence_header():
    paths = [path for top in ("heat_fixes", "tests", "tools", "devstack") for path in (ROOT / top).rglob("*")]
    sources = [path for path in paths if path.suffix in (".py", ".sh") and path.stat().st_size]
    assert len(sources) > 100
    assert [path for path in sources if "# SPDX-License-Identifier: Apache-2.0" not in path.read_text()[:120]] == []


def test_a_fix_is_unsupported_if_heat_lacks_what_a_module_that_it_imports_requires(registry, monkeypatch):
    from heat_fixes import Fix
    from heat_fixes.heatlib import database, rows
    from heat_fixes.patching import compatibility

    monkeypatch.setattr(database, "REQUIRES", ["heat.engine.stack:Stack.gone"])
    fix = Fix("Made up.", wrappers={"heat.engine.stack:Stack.store": rows.is_going})
    assert "heat.engine.stack:Stack.gone" in compatibility.missing(fix)


@pytest.mark.parametrize("name", FIXES)
def test_a_fix_declares_as_much_as_it_asks_of_the_gate(registry, name):
    from heat_fixes import Effect
    from heat_fixes.exporting.reach import Reach

    reached, effect = Reach([(package_of(name), "FIX")]).names, discovery.installed()[name].effect
    assert (effect is Effect.TAKES_OUT) == ("decide" in reached["heat_fixes.heatlib.consent"])
    assert effect in (Effect.WRITES, Effect.TAKES_OUT) or (effect and not reached["heat_fixes.heatlib.gate"])
