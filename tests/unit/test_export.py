# SPDX-License-Identifier: Apache-2.0
"""heat-fixes export. tests/functional/test_export.py runs the probes on what it writes."""

import re
import sys

import pytest

from heat_fixes.patching import discovery
from tests import commands, exported
from tests.unit.site import START_ENGINE

LOAD_EACH = """
import heat.cmd.engine, importlib, logging, pathlib, sys
from oslo_config import cfg
from heat.engine import resources
cfg.CONF([], project="heat", default_config_files=[])
resources.initialise()
for directory in sys.argv[1:]:
    heat.__path__.append(f"{directory}/heat")
    loader = {}
    exec(pathlib.Path(directory, "heat/engine/resources/patched.py").read_text(), loader)
    compatibility = importlib.import_module("heat.patches.patching.compatibility")
    for name, module in loader["FIXES"].items():
        fix = importlib.import_module(module).FIX
        assert not (fix.needed() and compatibility.missing(fix)), name
    heat.__path__.pop()
    del heat.patches
    for name in [name for name in sys.modules if name.startswith("heat.patches")]:
        del sys.modules[name]
    print(pathlib.Path(directory).name)
"""
LAYERS = """
bases = registry.get_class("OS::Heat::ResourceGroup").__mro__
print(">", [base.__module__ for base in bases if base.__name__ == "CarriesVersion"])
"""
NEEDED_SECURITY_FIXES = """
from heat_fixes import advisories
print(*filter(advisories.is_needed, advisories.NEEDED))
"""
FIRST = ("group_template_version", "keep_group_ports")


def files_of(*names):
    from heat_fixes.exporting import patch

    return patch.files_of({name: discovery.fixes()[name] for name in names})


def needs(name):
    return pytest.mark.skipif(name not in discovery.entry_points(), reason="this build has dropped that fix")


def test_each_fix_exports_without_probes_commands_or_other_fixes_and_loads_without_the_package(registry, tmp_path):
    for name in discovery.fixes():
        files = files_of(name)
        others = [path for path in files if re.search(r"/(probe|cli|scan)", path)]
        others += [path for path in files if re.match(r"heat/patches/fixes/\w+/\w+/", path) and f"/{name}/" not in path]
        assert others == [], name
        for path, text in files.items():
            (tmp_path / name / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / path).write_text(text)
    result = commands.run(sys.executable, "-c", exported.HIDING + LOAD_EACH, *sorted(tmp_path.iterdir()))
    assert result.stdout.split() == list(discovery.fixes()), result.stderr


@pytest.mark.slow
def test_the_patch_of_all_fixes_starts_an_engine_with_the_same_ones_as_the_package(site, tmp_path):
    def active(*argv, **variables):
        log = commands.run(sys.executable, "-c", *argv, "--config-file", site.config, **variables).stdout
        assert "ERROR heat_fixes" not in log
        return set(re.findall(r"heat_fixes (\w+)(?:, built into Heat)?: active", log))

    with_the_package = active(START_ENGINE)
    heat = exported.patched_heat(tmp_path, exported.patch_of(*discovery.fixes()))
    site.configure(enabled=False)
    assert active(exported.HIDING + START_ENGINE, PYTHONPATH=heat) == with_the_package != set()


def test_no_data_attribute_has_to_be_merged(registry):
    """The patch has no code for that."""
    from heat_fixes import loader

    for cls in loader.resource_mapping().values():
        assert {name for name in vars(cls) if not name.startswith("__")} <= {"stock_class", "properties_schema"}


@needs(FIRST[0])
def test_the_switches_work_and_the_package_takes_the_place_of_the_patch(site, tmp_path):
    site.path += f":{exported.patched_heat(tmp_path, exported.patch_of(FIRST[0]))}"
    assert site.start_engine(LAYERS).endswith(f"> ['heat_fixes.fixes.groups.{FIRST[0]}']")
    site.configure(enabled=False)
    assert site.start_engine(LAYERS).endswith(f"> ['heat.patches.fixes.groups.{FIRST[0]}']")
    for line in (f"{FIRST[0]} = false", f"{FIRST[0]} = flase", "only = other"):
        site.configure(f"[heat_fixes]\n{line}", enabled=False)
        log = site.start_engine(LAYERS)
        assert log.endswith("> []") and ("ERROR" in log) == ("flase" in line)


def test_it_has_a_dep3_header_and_names_a_security_fix_that_it_lacks():
    from heat_fixes import advisories

    name = next(name for name, fix in discovery.fixes().items() if not fix.security)
    result = commands.heat_fixes("export", name)
    assert re.match(
        rf"Description: Add {name} .*\n( .*\n)+Origin: .*\nForwarded: no\n---\n--- /dev/null\n", result.stdout
    )
    # In this process, the fixes may have been applied, and then none is needed.
    needed = commands.run(sys.executable, "-c", NEEDED_SECURITY_FIXES)
    assert needed.returncode == 0, needed.stderr
    assert [each for each in advisories.NEEDED if each in result.stderr] == needed.stdout.split()


def test_an_unknown_fix_gets_one_line():
    result = commands.heat_fixes("export", "nonsense")
    assert (result.returncode, result.stdout) == (2, "") and "Did you mean" in commands.error_line(result)


OVER = pytest.mark.xfail(strict=True, reason="the checks against Heat at each start, and the fix's own code, take more")


@pytest.mark.parametrize(
    "name, lines",
    [
        pytest.param(FIRST[0], 800, marks=needs(FIRST[0])),
        pytest.param(FIRST[1], 3600, marks=needs(FIRST[1])),
        pytest.param(FIRST[0], 600, marks=[needs(FIRST[0]), OVER]),
        pytest.param(FIRST[1], 2500, marks=[needs(FIRST[1]), OVER]),
    ],
)
def test_the_size(registry, name, lines):
    assert sum(text.count("\n") for text in files_of(name).values()) <= lines
