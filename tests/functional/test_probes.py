# SPDX-License-Identifier: Apache-2.0
"""The probes of `heat-fixes verify`, with real servers."""

import importlib

import pytest

from heat_fixes.patching import discovery
from tests.cloud.heat import OPERATOR


def probes_of(name):
    return discovery.probes_of(discovery.fixes()[name])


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


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=pytest.mark.needs(name)) for name in ("delete_attached_ports", "ports_after_server")],
)
def test_a_probe_holds_although_each_network_has_a_port_for_metadata(cloud, sandbox, monkeypatch, name):
    """So it is with OVN."""

    def create_with_the_port(template, create=sandbox.create):
        stack = create(template)
        port = {"network_id": stack.ids()["net"], "device_owner": "network:distributed", "fixed_ips": []}
        cloud.call("POST", "neutron", "/v2.0/ports", json={"port": {**port, "project_id": sandbox.access.project_id}})
        return stack

    monkeypatch.setattr(sandbox, "create", create_with_the_port)
    (probe,) = discovery.probes_of(discovery.installed()[name])
    assert probe.check(sandbox)
