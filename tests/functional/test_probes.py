# SPDX-License-Identifier: Apache-2.0
"""The probes of `heat-fixes verify`, with real servers."""

import importlib

import pytest

from heat_fixes.patching import discovery
from tests.cloud.heat import OPERATOR
from tests.probes import probes_of


def symptoms_of(name):
    """Return what a fix's probes say on a stock Heat that needs it."""
    return importlib.import_module(f"tests.fixes.{name}").PROBE_SYMPTOMS


def fails_without_its_fix(probe):
    return not (probe.is_a_race or probe.only_checks_answers)


def cases():
    for name, fix in discovery.installed().items():
        if not fix.default:
            continue
        for probe in probes_of(name):
            marks = [pytest.mark.fixes(*symptoms_of(name), fix=name)] if fails_without_its_fix(probe) else []
            marks += [pytest.mark.convergence] * (fix.convergence_only or probe.needs_convergence) + [
                pytest.mark.admin(user=OPERATOR)
            ] * probe.needs_admin
            marks += [pytest.mark.octavia] * ("load-balancer" in probe.needs_services)
            marks += [pytest.mark.cinder] * ("block-storage" in probe.needs_services)
            marks.append(pytest.mark.if_needed(name))  # tests/releases.py runs the others too
            yield pytest.param(probe, id=f"{name}-{probe.check.__name__}", marks=marks)


@pytest.mark.probe
@pytest.mark.quick
@pytest.mark.parametrize("probe", list(cases()))
def test_probe_holds(sandbox, probe):
    probe.require(sandbox)
    assert probe.check(sandbox)
