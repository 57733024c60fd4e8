# SPDX-License-Identifier: Apache-2.0
"""same_values."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud.cloud import FLAVOR, IMAGE
from tests.functional import support as s

KEPT = "ids() == ids"


@pytest.mark.fixes(KEPT)
@pytest.mark.quick
def test_a_server_stays_in_its_zone(sandbox):
    stack = sandbox.create(t.hot(server=s.bare_server()))
    ids, in_its_zone = stack.ids(), t.hot(server=s.bare_server(availability_zone="nova"))
    assert stack.update(in_its_zone).ids() == ids
    assert stack.update(t.hot(server=s.bare_server())).ids() == ids
    s.roll_back(stack, t.hot(server=in_its_zone["resources"]["server"], failure=s.failure("server")))
    assert stack.ids() == ids


@pytest.mark.fixes(KEPT)
def test_an_instance_stays_in_its_zone(sandbox, networks):
    def template(**zone):
        settings = {"ImageId": IMAGE, "InstanceType": FLAVOR, "SubnetId": networks["subnet"]}
        return t.hot(instance=t.resource("AWS::EC2::Instance", **settings, **zone))

    stack = sandbox.create(template())
    ids = stack.ids()
    outcome = stack.start_update(template(AvailabilityZone="nova")).settle()
    assert stack.ids() == ids
    assert outcome["stack_status"] == "UPDATE_COMPLETE"


def test_another_zone_or_another_change_still_replaces_a_server(sandbox):
    stack = sandbox.create(t.hot(server=s.bare_server()))
    ids, changed = stack.ids(), t.hot(server=s.bare_server(availability_zone="nova", user_data="new"))
    assert s.listed(stack.dry_run(changed)) == {"server": "replaced"}
    assert stack.update(changed).ids() != ids
    assert "availability zone" in s.fail_update(
        stack, t.hot(server=s.bare_server(availability_zone="nowhere", user_data="new"))
    )


@pytest.mark.fixes("UPDATE_FAILED", KEPT)
def test_a_servers_port_gets_its_mac_address_in_capitals_and_a_name(sandbox):
    def template(mac_address, name):
        port = t.neutron("Port", network=t.ref("net"), mac_address=mac_address, name=name)
        return t.hot(port=port, server=s.server(), **t.private_network())

    stack = sandbox.create(template("fa:16:3e:00:00:ab", "old"))
    ids = stack.ids()
    before = s.show_port(sandbox, ids["port"])
    assert stack.update(template("FA:16:3E:00:00:AB", "new")).ids() == ids
    after = s.show_port(sandbox, ids["port"])
    assert (after["name"], after["fixed_ips"], after["device_id"]) == ("new", before["fixed_ips"], ids["server"])


@pytest.mark.fixes("UPDATE_FAILED", KEPT)
@pytest.mark.parametrize("kind", ["subnet", "rule", pytest.param("balancer", marks=pytest.mark.octavia)])
def test_an_ipv6_address_is_respelt(sandbox, kind):
    def template(prefix):
        cidr = f"{prefix if kind == 'subnet' else 'fd00:a::'}/64"
        resources = {
            "net": t.neutron("Net"),
            "subnet": t.neutron("Subnet", network=t.ref("net"), cidr=cidr, ip_version=6),
        }
        if kind == "rule":
            rule = {"ethertype": "IPv6", "remote_ip_prefix": f"{prefix}/64", "protocol": "tcp"}
            resources["firewall"] = t.neutron("SecurityGroup")
            resources["rule"] = t.neutron("SecurityGroupRule", security_group=t.ref("firewall"), **rule)
        if kind == "balancer":
            resources.update(t.balancer())
            resources["balancer"]["properties"]["vip_address"] = f"{prefix}50"
            resources["member"] = t.octavia("PoolMember", pool=t.ref("pool"), address=f"{prefix}51", protocol_port=80)
        return t.hot(**resources)

    stack = sandbox.create(template("fd00:a::"))
    ids = stack.ids()
    assert stack.update(template("FD00:000A::")).ids() == ids
