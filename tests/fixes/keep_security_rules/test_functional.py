# SPDX-License-Identifier: Apache-2.0
"""keep_security_rules. A rule that keeps its ID was never gone."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud import faults
from tests.cloud.heat import running_commit
from tests.functional import support as s


def tcp(port, **more):
    return {"protocol": "tcp", "port_range_min": port, "port_range_max": port, **more}


def firewall(*rules, **separate):
    others = {
        name: t.neutron("SecurityGroupRule", security_group=t.ref("firewall"), **each)
        for name, each in separate.items()
    }
    return t.hot(firewall=t.neutron("SecurityGroup", rules=list(rules)), **others)


def rules_of(sandbox, group_id):
    """Return the ID of each rule, by its port, or for the default ones by their ethertype."""
    rules = sandbox.neutron("GET", f"/security-groups/{group_id}")["security_group"]["security_group_rules"]
    return {each["port_range_min"] or each["ethertype"]: each["id"] for each in rules}


def create(sandbox, template):
    stack = sandbox.create(template)
    group_id = stack.ids()["firewall"]
    return stack, group_id, rules_of(sandbox, group_id)


@pytest.mark.fixes("after.pop(8080) and after")
def test_only_the_changed_rule_and_a_stray_one_go(sandbox):
    stack, group_id, _ = create(sandbox, firewall(tcp(22), tcp(80)))
    sandbox.create(t.hot(rule=t.neutron("SecurityGroupRule", security_group=group_id, **tcp(25))))
    stray = {"security_group_id": group_id, "direction": "ingress", **tcp(23)}
    sandbox.neutron("POST", "/security-group-rules", {"security_group_rule": stray})
    before = rules_of(sandbox, group_id)
    stack.update(firewall(tcp(22, protocol="6", remote_ip_prefix="0.0.0.0/0"), tcp(8080)))
    after = rules_of(sandbox, group_id)
    assert after.pop(8080) and after == {key: before[key] for key in (22, 25, "IPv4", "IPv6")}


@pytest.mark.fixes("rules_of(sandbox, group_id)")
def test_a_refused_rule_costs_no_other(sandbox):
    stack, group_id, before = create(sandbox, firewall(tcp(22)))
    assert "port_range" in s.fail_update(stack, firewall(tcp(80, port_range_max=79)))
    assert rules_of(sandbox, group_id) == before


@pytest.mark.fixes("rules_of(sandbox, group_id)")
@pytest.mark.parametrize("kind", ["Neutron", "EC2"])
def test_a_group_that_cannot_be_deleted_keeps_its_rules(cloud, sandbox, networks, kind):
    stack, group_id, before = create(sandbox, firewall(tcp(22)) if kind == "Neutron" else ec2_group(22))
    user = sandbox.create(t.hot(port=t.neutron("Port", network=networks["network"], security_groups=[group_id])))
    sandbox.heat("DELETE", stack.path)
    s.eventually(
        lambda: any(
            call[:3] == ["DELETE", f"/v2.0/security-groups/{group_id}", "409"] for call in cloud.calls("neutron")
        )
    )
    try:
        assert rules_of(sandbox, group_id) == before
    finally:
        user.delete()
        stack.settle()


def ec2_group(*ports, **separate):
    ingress = [{"IpProtocol": "tcp", "FromPort": port, "ToPort": port, "CidrIp": "0.0.0.0/0"} for port in ports]
    template = firewall(**separate)
    template["resources"]["firewall"] = t.resource(
        "AWS::EC2::SecurityGroup", GroupDescription="d", SecurityGroupIngress=ingress
    )
    for name in separate:
        template["resources"][name]["depends_on"] = "firewall"
    return template


@pytest.mark.fixes("after.pop(8080) and after")
def test_an_ec2_group_keeps_another_resources_rule(sandbox):
    stack, group_id, before = create(sandbox, ec2_group(22, 80, extra=tcp(25)))
    stack.update(ec2_group(22, 8080, extra=tcp(25)))
    after = rules_of(sandbox, group_id)
    assert after.pop(8080) and after == {key: before[key] for key in (22, 25, "IPv4", "IPv6")}


@pytest.mark.fixes("Duplicate Security Group Rule")
def test_a_rule_that_is_listed_twice(sandbox):
    stack, group_id, before = create(sandbox, firewall(tcp(22), tcp(22, protocol="6"), tcp(80)))
    assert set(before) == {22, 80, "IPv4", "IPv6"}
    stack.update(firewall(tcp(22), tcp(80), tcp(443), tcp(443)))
    after = rules_of(sandbox, group_id)
    assert after.pop(443) and after == before


def test_a_rule_is_renamed_and_moved_into_its_group_and_out(sandbox):
    stack, group_id, before = create(sandbox, firewall(extra=tcp(22)))
    deleted_last = firewall(other=tcp(22))
    deleted_last["resources"]["user"] = t.resource("OS::Heat::None", "other")
    moved_in = firewall(tcp(22))
    moved_in["resources"]["user"] = t.resource("OS::Heat::None", "firewall")
    for template in (deleted_last, moved_in, firewall(extra=tcp(22))):
        stack.update(template)
        assert set(rules_of(sandbox, group_id)) == set(before)
    stack.update(firewall())
    assert 22 not in rules_of(sandbox, group_id)


def add_by_hand(sandbox, group_id, port):
    rule = {"security_group_id": group_id, "direction": "ingress", **tcp(port)}
    sandbox.neutron("POST", "/security-group-rules", {"security_group_rule": rule})


@pytest.mark.regression("1.1.0")
@pytest.mark.quick
def test_a_revoked_rule_is_closed_although_the_groups_lookup_fails_once(cloud, sandbox):
    stack, group_id, _ = create(sandbox, firewall(tcp(22), tcp(80)))
    with faults.failing(cloud, f"neutron GET .*/security-groups/{group_id}", times=1, sandbox=sandbox):
        stack.update(firewall(tcp(80)))
    assert set(rules_of(sandbox, group_id)) == {80, "IPv4", "IPv6"}


@pytest.mark.regression("1.1.0")
@pytest.mark.parametrize("way", ["back", "rollback"])
@pytest.mark.parametrize("kind", ["Neutron", "EC2"])
def test_an_abandoned_rule_is_closed_and_one_made_by_hand_stays(cloud, sandbox, kind, way):
    def template(port):
        return firewall(tcp(port)) if kind == "Neutron" else ec2_group(port)

    stack, group_id, _ = create(sandbox, template(22))
    add_by_hand(sandbox, group_id, 23)
    with faults.failing(cloud, "neutron DELETE .*/security-group-rules/", times=1, sandbox=sandbox):
        if way == "back":
            assert "503" in s.fail_update(stack, template(80))
            stack.update(template(22))
        else:
            s.roll_back(stack, template(80))
    assert set(rules_of(sandbox, group_id)) == {22, 23, "IPv4", "IPv6"}


@pytest.mark.regression("1.1.0")
def test_a_rule_made_by_hand_in_an_external_group_outlives_the_stack(sandbox):
    _, group_id, _ = create(sandbox, firewall())
    add_by_hand(sandbox, group_id, 22)
    before = rules_of(sandbox, group_id)
    template = firewall(extra=tcp(22))
    template["resources"]["firewall"] = {"type": "OS::Neutron::SecurityGroup", "external_id": group_id}
    stack = sandbox.start(template)
    reason = stack.settle()["stack_status_reason"]
    stack.delete()
    assert rules_of(sandbox, group_id) == before and "already exists" in reason


@pytest.mark.regression("1.1.0")
def test_a_rule_with_external_id_does_not_keep_a_revoked_rule_open(sandbox):
    stack, group_id, before = create(sandbox, firewall(tcp(22), extra=tcp(25)))
    rules = {
        f"rule{port}": {"type": "OS::Neutron::SecurityGroupRule", "external_id": before[port]} for port in (22, 25)
    }
    sandbox.create(t.hot(**rules))
    stack.update(firewall())
    assert set(rules_of(sandbox, group_id)) == {"IPv4", "IPv6"}


@pytest.mark.slow
@pytest.mark.convergence
def test_the_rules_that_release_1_1_0_shared_go_with_the_last_that_wants_them(cloud, sandbox):
    with running_commit(cloud, "e28ede6") as released:
        shared = firewall(tcp(22), twin=tcp(22), one=tcp(25), other=tcp(25))
        stack = s.through(sandbox, released.sandbox().create(shared))
    sandbox.stacks.append(stack)
    group_id = stack.ids()["firewall"]
    before = rules_of(sandbox, group_id)
    stack.update()
    stack.update(firewall(tcp(22), other=tcp(25)))
    assert rules_of(sandbox, group_id) == before
    stack.update(firewall())
    assert set(rules_of(sandbox, group_id)) == {"IPv4", "IPv6"}


@pytest.mark.fixes("egress")
def test_an_ec2_group_with_ingress_only_keeps_its_default_egress(sandbox):
    def template(port):
        ingress = [{"IpProtocol": "tcp", "FromPort": str(port), "ToPort": str(port), "CidrIp": "0.0.0.0/0"}]
        return t.hot(group=t.resource("AWS::EC2::SecurityGroup", GroupDescription="web", SecurityGroupIngress=ingress))

    group_id = sandbox.create(template(22)).update(template(23)).ids()["group"]
    egress = sandbox.neutron("GET", "/security-group-rules", security_group_id=group_id, direction="egress")
    assert len(egress["security_group_rules"]) == 2


@pytest.mark.regression("1.2.0")
@pytest.mark.parametrize("kind", ["Neutron", "EC2"])
def test_a_repair_opens_no_egress_that_the_group_did_not_have(cloud, sandbox, kind):
    stack, group_id, before = create(sandbox, firewall(tcp(22)) if kind == "Neutron" else ec2_group(22))
    for ethertype in ("IPv4", "IPv6"):
        sandbox.neutron("DELETE", f"/security-group-rules/{before[ethertype]}")
    changed = firewall(tcp(22)) if kind == "Neutron" else ec2_group(22, 80)
    if kind == "Neutron":
        changed["resources"]["firewall"]["properties"]["description"] = "new"
    with faults.failing(cloud, "^neutron (PUT|POST) .*/security-group", sandbox=sandbox):
        s.fail_update(stack, changed)
    stack.update(changed)
    assert not {"IPv4", "IPv6"} & set(rules_of(sandbox, group_id))


def test_going_back_restores_what_a_failed_update_had_deleted(cloud, sandbox):
    stack, group_id, _ = create(sandbox, firewall(tcp(22)))
    add_by_hand(sandbox, group_id, 23)
    with faults.failing(cloud, "neutron DELETE .*/security-group-rules/", nth=4, after=True, sandbox=sandbox):
        s.fail_update(stack, firewall(tcp(443, direction="egress")))
    assert set(rules_of(sandbox, group_id)) == {443}
    stack.update(firewall(tcp(22)))
    assert set(rules_of(sandbox, group_id)) == {22, 23, "IPv4", "IPv6"}


@pytest.mark.regression("1.2.0")
def test_refused_edits_of_a_long_list_store_only_what_changes(heat, sandbox):
    """MariaDB takes 64 KB for a value of a resource's data. SQLite takes any, so the size is looked at."""
    listed = [tcp(1000 + number) for number in range(80)]
    stack, group_id, before = create(sandbox, firewall(*listed))
    for port in (80, 81, 82):
        assert "port_range" in s.fail_update(stack, firewall(*listed, tcp(port, port_range_max=79)))
    query = (
        "SELECT length(d.value) FROM resource_data d JOIN resource r ON r.id = d.resource_id WHERE nova_instance = :id"
    )
    assert sum(size for (size,) in s.in_database(heat, query, id=group_id)) < 4000
    stack.update(firewall(*listed))
    assert rules_of(sandbox, group_id) == before
