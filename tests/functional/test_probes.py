"""The probes of `heat-fixes verify`, with real servers."""

import importlib

import pytest

from heat_fixes import discovery


def probes_of(name):
    return importlib.import_module(f"heat_fixes.probes.{name}").PROBES


def marks_of(fix, probe):
    return [pytest.mark.convergence] * fix.convergence_only + [pytest.mark.admin] * probe.needs_admin


PROBES = [
    pytest.param(probe, id=f"{name}-{probe.check.__name__}", marks=marks_of(fix, probe))
    for name, fix in discovery.installed().items()
    if fix.default
    for probe in probes_of(name)
]


@pytest.mark.fixes
@pytest.mark.probe
@pytest.mark.quick
@pytest.mark.parametrize("probe", PROBES)
def test_probe_holds(sandbox, probe):
    assert probe.check(sandbox)
