# SPDX-License-Identifier: Apache-2.0
"""keep_security_rules. A rule that keeps its ID was never gone."""

import pytest

from heat_fixes.probes import templates as t
from tests.functional import support as s

pytestmark = pytest.mark.fixes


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


def test_only_the_changed_rule_and_a_stray_one_go(sandbox):
    stack, group_id, _ = create(sandbox, firewall(tcp(22), tcp(80)))
    sandbox.create(t.hot(rule=t.neutron("SecurityGroupRule", security_group=group_id, **tcp(25))))
    stray = {"security_group_id": group_id, "direction": "ingress", **tcp(23)}
    sandbox.neutron("POST", "/security-group-rules", {"security_group_rule": stray})
    before = rules_of(sandbox, group_id)
    stack.update(firewall(tcp(22, protocol="6", remote_ip_prefix="0.0.0.0/0"), tcp(8080)))
    after = rules_of(sandbox, group_id)
    assert after.pop(8080) and after == {key: before[key] for key in (22, 25, "IPv4", "IPv6")}


def test_a_refused_rule_costs_no_other(sandbox):
    stack, group_id, before = create(sandbox, firewall(tcp(22)))
    assert "port_range" in s.fail_update(stack, firewall(tcp(80, port_range_max=79)))
    assert rules_of(sandbox, group_id) == before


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


def test_an_ec2_group_keeps_another_resources_rule(sandbox):
    stack, group_id, before = create(sandbox, ec2_group(22, 80, extra=tcp(25)))
    stack.update(ec2_group(22, 8080, extra=tcp(25)))
    after = rules_of(sandbox, group_id)
    assert after.pop(8080) and after == {key: before[key] for key in (22, 25)}


def test_a_rule_that_is_listed_twice_and_a_separate_twin(sandbox):
    stack, group_id, before = create(sandbox, firewall(tcp(22), tcp(22, protocol="6"), tcp(80), twin=tcp(80)))
    assert set(before) == {22, 80, "IPv4", "IPv6"}
    stack.update(firewall(tcp(22), tcp(80), tcp(443), tcp(443)))
    after = rules_of(sandbox, group_id)
    assert after.pop(443) and after == before


@pytest.mark.convergence
def test_a_rule_is_respelt_renamed_and_moved_into_its_group_and_out(sandbox):
    stack, group_id, before = create(sandbox, firewall(extra=tcp(22)))
    respelt = tcp(22, remote_ip_prefix="0.0.0.0/0")
    late = firewall(other=respelt)
    late["resources"].update(slow=t.delay(), other={**late["resources"]["other"], "depends_on": "slow"})
    for template in (firewall(extra=respelt), late, firewall(tcp(22)), firewall(extra=tcp(22))):
        stack.update(template)
        assert rules_of(sandbox, group_id) == before
    stack.update(firewall())
    assert 22 not in rules_of(sandbox, group_id)


@pytest.mark.convergence
def test_a_rollback_of_a_rules_replacement_keeps_it(sandbox):
    stack, group_id, before = create(sandbox, firewall(extra=tcp(22)))
    template = firewall(extra=tcp(22, protocol="6"))
    template["resources"]["failure"] = t.resource("OS::Heat::TestResource", "extra", fail=True)
    stack.start_update(template, disable_rollback=False)
    s.eventually(lambda: stack.show()["stack_status"] == "ROLLBACK_COMPLETE")
    events = sandbox.heat("GET", stack.path + "/events")["events"]
    assert "failure" in {each["resource_name"] for each in events} and rules_of(sandbox, group_id) == before
