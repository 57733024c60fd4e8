# SPDX-License-Identifier: Apache-2.0
"""The probes of `heat-fixes verify`, with real servers."""

import collections
import importlib

import pytest

from heat_fixes import discovery
from tests.cloud.heat import OPERATOR

# What each fix's probes say on a stock Heat that needs it.
SYMPTOMS = collections.defaultdict(list)


def probes_of(name):
    module, _, attribute = discovery.installed()[name].probes.partition(":")
    return getattr(importlib.import_module(module), attribute)


def fails_without_its_fix(probe):
    return not (probe.is_a_race or probe.only_checks_answers)


def cases():
    for name, fix in discovery.installed().items():
        if not fix.default:
            continue
        for probe in probes_of(name):
            marks = [pytest.mark.fixes(*SYMPTOMS[name], fix=name)] if fails_without_its_fix(probe) else []
            marks += [pytest.mark.convergence] * fix.convergence_only + [
                pytest.mark.admin(user=OPERATOR)
            ] * probe.needs_admin
            marks += [pytest.mark.octavia] * ("load-balancer" in probe.needs_services)
            marks.append(pytest.mark.if_needed(name))  # tests/releases.py runs the others too
            yield pytest.param(probe, id=f"{name}-{probe.check.__name__}", marks=marks)


@pytest.mark.probe
@pytest.mark.quick
@pytest.mark.parametrize("probe", list(cases()))
def test_probe_holds(sandbox, probe):
    probe.require(sandbox)
    assert probe.check(sandbox)
