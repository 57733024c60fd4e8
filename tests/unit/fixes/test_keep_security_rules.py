# SPDX-License-Identifier: Apache-2.0
"""Which rules are created and deleted, and in which order."""

import uuid

import pytest

from heat_fixes.probes import templates as t

DEFAULTS = [{"id": each, "direction": "egress", "ethertype": each} for each in ("IPv4", "IPv6")]


def tcp(port, **more):
    return {
        "direction": "ingress",
        "ethertype": "IPv4",
        "protocol": "tcp",
        "port_range_min": port,
        "port_range_max": port,
        **more,
    }


def create(bench, *listed):
    extra = t.neutron("SecurityGroupRule", security_group=t.ref("group"), **tcp(25))
    stack = bench.create(t.hot(group=t.neutron("SecurityGroup", rules=list(listed)), extra=extra))
    live = [*DEFAULTS, tcp(22, id="22"), tcp(23, id="stray"), tcp(25, id=stack["extra"].resource_id)]
    bench.neutron.show_security_group.return_value = {"security_group": {"security_group_rules": live}}
    return stack


def writes(bench):
    return [name.split("_")[0] for name, _, _ in bench.neutron.method_calls if not name.startswith(("show", "list"))]


@pytest.mark.parametrize(
    "is_over_quota, order", [(False, ["create", "delete"]), (True, ["create", "delete", "create"])]
)
def test_an_update_creates_first_and_deletes_only_the_stray(bench, is_over_quota, order):
    from neutronclient.common import exceptions

    group = create(bench, tcp(22))["group"]
    bench.neutron.create_security_group_rule.side_effect = [exceptions.OverQuotaClient()] * is_over_quota + [None]
    group.handle_update(group.t, None, {"rules": [tcp(22, protocol="6", remote_ip_prefix="0.0.0.0/0"), tcp(80)]})
    assert writes(bench) == order
    bench.neutron.delete_security_group_rule.assert_called_once_with("stray")


def test_a_group_is_deleted_with_its_rules(bench):
    group = create(bench)["group"]
    group.action = group.DELETE
    group.handle_delete()
    assert writes(bench) == ["delete"] and bench.neutron.delete_security_group.called


@pytest.mark.parametrize("listed, is_deleted", [([], True), ([tcp(25)], False)])
def test_a_rule_that_its_group_lists_outlives_its_resource(bench, listed, is_deleted):
    create(bench, *listed)["extra"].handle_delete()
    assert bench.neutron.delete_security_group_rule.called is is_deleted


@pytest.mark.parametrize("is_of_another_stack", [False, True])
def test_a_twin_is_shared_only_within_a_top_stack(bench, is_of_another_stack):
    from neutronclient.common import exceptions

    rule = create(bench)["extra"]
    twin = create(bench)["extra"].resource_id if is_of_another_stack else str(uuid.uuid4())
    bench.neutron.create_security_group_rule.side_effect = exceptions.Conflict(f"It exists. Rule id is {twin}.")
    bench.neutron.show_security_group.return_value = {"security_group": {"security_group_rules": [{"id": twin}]}}
    if is_of_another_stack:
        with pytest.raises(exceptions.Conflict):
            rule.handle_create()
    else:
        rule.handle_create()
    assert (rule.resource_id == twin) is not is_of_another_stack
