# SPDX-License-Identifier: Apache-2.0
"""The probes of `heat-fixes verify`, with real servers."""

import importlib

import pytest

from heat_fixes import discovery
from tests.cloud.heat import OPERATOR

# What each fix's probes say on a stock Heat that needs it.
SYMPTOMS = {
    "atomic_routes": ["the router has"],
    "bounded_reasons": ["still in progress"],
    "capped_microversion": ["Invalid input for field/attribute flavor"],
    "default_network": ["nics are required"],
    "delete_attached_ports": ["delete_port is disallowed by policy"],
    "departed_creator": ["with its creator disabled"],
    "duplicates_in_pools": ["Timed out"],
    "extras_with_subnet": ["no_fixed_ips"],
    "generated_key_pair": ["public_key"],
    "group_template_version": ["is labelled 2015-04-30"],
    "keep_binding_profile": ["the cloud's key was wiped"],
    "keep_group_ports": ["lost their ports", "Cannot update the fixed_ips"],
    "keep_port_attachment": ["the port was taken from its server"],
    "keep_security_rules": ["the group lets through"],
    "nested_credentials": ["only the nested stack refuses a signal", "the signal did not arrive"],
    "observed_servers": ["the changed metadata stayed"],
    "own_associations": ["the floating IP leads nowhere"],
    "own_configs_only": ["another project's config"],
    "pass_on_addresses": ["MacAddressInUse"],
    "ports_after_server": ["already allocated", "delete_port is disallowed by policy"],
    "provider_vni": ["segmentation_id not allowed"],
    "renewed_wait_handles": ["new_template_id"],
    "retired_image": ["The Key ("],
    "same_stack_names": ["Unable to find network"],
    "sata_disks": ["sata"],
    "true_addresses": ["the addresses are missing"],
    "true_dry_run": ["an identical template lists"],
    "two_argument_if": ["ellipsis", "The server could not comply"],
    "unset_is_no_drift": ["Invalid input for description"],
    "updatable_extras": ["unhashable type"],
    "user_data_runs": ["bash would be given Python", "the runner needs pkg_resources"],
    "whole_rollback": ["the rollback has left the resource out"],
    "working_port_forwards": ["FloatingIPPortForward"],
}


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
