# SPDX-License-Identifier: Apache-2.0
"""Which rules are created and deleted, and in which order."""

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
    bench.neutron.show_security_group_rule.return_value = {
        "security_group_rule": {**live[-1], "security_group_id": stack["group"].resource_id}
    }
    return stack


def update(group, *listed, differs=True):
    group.handle_update(group.t.freeze(properties={"rules": list(listed)}), None, {"rules": listed} if differs else {})


def writes(bench):
    return [name.split("_")[0] for name, _, _ in bench.neutron.method_calls if not name.startswith(("show", "list"))]


@pytest.mark.parametrize(
    "is_over_quota, order", [(False, ["create", "delete"]), (True, ["create", "delete", "create"])]
)
def test_an_update_creates_first_and_deletes_only_the_stray(bench, is_over_quota, order):
    from neutronclient.common import exceptions

    group = create(bench, tcp(22))["group"]
    bench.neutron.create_security_group_rule.side_effect = [exceptions.OverQuotaClient()] * is_over_quota + [None]
    update(group, tcp(22, protocol="6", remote_ip_prefix="0.0.0.0/0"), tcp(80))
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


def test_after_a_failure_only_what_was_attempted_is_deleted(bench):
    from neutronclient.common import exceptions

    group = bench.in_update(create(bench, tcp(22))["group"])
    bench.neutron.delete_security_group_rule.side_effect = [exceptions.ServiceUnavailable(), None]
    with pytest.raises(exceptions.ServiceUnavailable):
        update(group, tcp(80))
    bench.neutron.show_security_group()["security_group"]["security_group_rules"].append(tcp(80, id="80"))
    assert bench.needs_update(group)
    update(group, tcp(22), differs=False)
    assert [call[0] for call in bench.neutron.delete_security_group_rule.call_args_list][1:] == [("80",)]


@pytest.mark.parametrize(
    "live, listed, to_create, to_delete",
    [
        ([], [tcp(22), tcp(80)], [tcp(22), tcp(80)], set()),
        ([], [tcp(22), tcp(22, protocol="6")], [tcp(22)], set()),
        ([tcp(22, id="own")], [tcp("22", protocol="6", remote_ip_prefix="0.0.0.0/0")], [], set()),
        ([tcp(22, id="own")], [tcp(80)], [tcp(80)], {"own"}),
        ([tcp(22, id="another resource's")], [], [], set()),
        ([], [tcp(22, remote_ip_prefix="malformed")], [tcp(22, remote_ip_prefix="malformed")], set()),
    ],
)
def test_the_decision(registry, live, listed, to_create, to_delete):
    from heat_fixes.fixes.network.keep_security_rules import rules

    assert rules.changes(live, listed, lambda rule: rule["id"] == "own") == (to_create, to_delete)
