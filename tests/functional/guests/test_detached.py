# SPDX-License-Identifier: Apache-2.0
"""What is moved answers from its new server, and what is given back answers again, whatever the guest does."""

import pytest

from heat_fixes.probes import templates as t
from tests.functional import support as s
from tests.functional.guests import support as g

pytestmark = pytest.mark.guests
each_guest = pytest.mark.parametrize("guest", ["willing", *g.UNWILLING])
NICS = {"repeat": {"for_each": {"<p>": {"get_attr": ["ports", "refs"]}}, "template": {"port": "<p>"}}}
PIN = "198.18.3.7"  # a worker has one test at a time on its network


def test_a_guest_runs_its_user_data_and_takes_a_new_nic(sandbox, networks, inside):
    def template(*names):
        ports = {name: t.neutron("Port", network=networks["network"]) for name in ("one", "two")}
        return t.hot(server=g.server(networks=[{"port": t.ref(name)} for name in names]), **ports)

    stack = sandbox.create(template("one"))
    g.wait_to_read(inside, g.address_of(stack, "one"), 80, "hello")
    assert not inside.is_answered_by(g.address_of(stack, "two"))
    g.wait_to_read(inside, g.address_of(stack.update(template("one", "two")), "two"), 80, "hello")


@pytest.mark.needs("keep_group_ports")
@each_guest
def test_a_members_server_is_renamed(sandbox, networks, inside, guest):
    def member(name, guest):
        user = t.resource("OS::Heat::Value", value=t.ref(name))
        return {**s.member(networks, with_server=False, floating=False), name: g.server(guest, name), "user": user}

    stack = s.create_group(sandbox, 1, member("old", guest))
    inside.wait_for(g.address_of(stack, "group/0/port"))
    with g.behaving(guest, stack, "group/0/old"):
        stack.update(files=s.member_file(member("new", "willing")))
    g.wait_to_read(inside, g.address_of(stack, "group/0/port"), 80, "new")


@pytest.mark.needs("pass_on_addresses")
@each_guest
def test_a_servers_replacement_fails(sandbox, networks, inside, guest):
    def template(**properties):
        return t.hot(port=t.neutron("Port", network=networks["network"]), server=g.server(guest, **properties))

    stack = sandbox.create(template())
    old, address = stack.ids(), g.address_of(stack, "port")
    inside.wait_for(address)
    with g.behaving(guest, stack):
        s.fail_update(stack, template(availability_zone="nowhere"))
    if guest in g.KEEP_THEIR_NIC:
        g.reboot_as_advised(stack, old["server"], inside, address)
    g.assert_stays_up(inside, address)
    g.wait_to_read(inside, address, 80, "hello")
    assert s.attached_ports(sandbox, old["server"]) == {old["port"]}


@pytest.mark.needs("pass_on_addresses")
@each_guest
def test_a_pinned_address_passes_to_a_renamed_server_with_consent(sandbox, networks, inside, guest):
    def template(name, guest):
        server = g.server(guest, name, networks=[{"subnet": networks["subnet"], "fixed_ip": PIN}])
        return t.hot(user=t.resource("OS::Heat::Value", value=t.ref(name)), **{name: s.consenting(server)})

    stack = sandbox.create(template("old", guest))
    g.wait_to_read(inside, PIN, 80, "old")
    with g.behaving(guest, stack, "old"):
        stack.update(template("new", "willing"))
    inside.wait_for(PIN)
    g.wait_to_read(inside, PIN, 80, "new")


@pytest.mark.needs("pass_on_addresses")
def test_a_pinned_address_stays_without_consent(sandbox, networks, inside):
    def template(name):
        server = g.server(says=name, networks=[{"subnet": networks["subnet"], "fixed_ip": PIN}])
        return t.hot(user=t.resource("OS::Heat::Value", value=t.ref(name)), **{name: server})

    stack = sandbox.create(template("old"))
    with inside.losing_no_ping(PIN):
        assert "delete_before_replace" in s.fail_update(stack, template("new"))
        stack.update(template("old"))


@pytest.mark.needs("delete_attached_ports")
@each_guest
def test_a_group_of_ports_shrinks_under_its_server(sandbox, networks, inside, guest):
    ports = t.group(s.PORT, network=networks["network"])
    stack = sandbox.create(t.hot(parameters={"count": 2}, ports=ports, server=g.server(guest, networks=NICS)))
    ids, kept, dropped = stack.ids(), g.address_of(stack, "ports/0"), g.address_of(stack, "ports/1")
    inside.wait_for(kept, dropped)
    lets_go = guest not in g.KEEP_THEIR_NIC
    with inside.pinging(kept) as pings, g.behaving(guest, stack):
        outcome = stack.start_update(parameters={"count": 1}).settle()
    assert outcome["stack_status"] == ("UPDATE_COMPLETE" if lets_go else "UPDATE_FAILED")
    assert guest == "paused" or pings[kept].lost == 0
    g.assert_stays_up(inside, kept)
    assert bool(sandbox.neutron("GET", "/ports", id=ids["ports/1"])["ports"]) != lets_go
    if not lets_go:
        stack.update(parameters={"count": 2})
        if guest == "deaf":
            g.reboot_as_advised(stack, ids["server"], inside, dropped)
        inside.wait_for(kept, dropped)


@pytest.mark.needs("ports_after_server")
@each_guest
def test_the_new_port_for_a_pinned_address_is_refused(sandbox, networks, inside, guest):
    def template(**entry):
        return t.hot(server=g.server(guest, networks=[{"subnet": networks["subnet"], "fixed_ip": PIN, **entry}]))

    stack = sandbox.create(template())
    inside.wait_for(PIN)
    with g.behaving(guest, stack):
        s.fail_update(stack, template(tag="new", port_extra_properties={"value_specs": {"nonsense": 1}}))
    stack.update(template())
    g.assert_stays_up(inside, PIN)
    assert inside.read(PIN, 80) == "hello"


@pytest.mark.needs("whole_rollback")
@pytest.mark.fixes("sandbox.wait_for", fix="whole_rollback")
def test_a_rollback_brings_back_a_rule_and_an_association(sandbox, networks, outside):
    staying = {
        "firewall": t.neutron("SecurityGroup"),
        "port": t.neutron("Port", network=networks["network"], security_groups=[t.ref("firewall")]),
        "address": t.neutron("FloatingIP", floating_network=networks["external"]),
        "server": g.server(),
    }
    rule = t.neutron("SecurityGroupRule", security_group=t.ref("firewall"), protocol="tcp")
    link = t.neutron("FloatingIPAssociation", floatingip_id=t.ref("address"), port_id=t.ref("port"))
    stack = sandbox.create(t.hot(rule=rule, link=link, **staying))
    before, address = stack.ids(), g.address_of(stack, "address")
    g.wait_to_read(outside, address, 80, "hello")
    s.roll_back(stack, t.hot(delay=t.delay(15), failure=s.failure("delay"), **staying))
    assert stack.ids()["rule"] != before["rule"]
    assert sandbox.wait_for(lambda: outside.read(address, 80) == "hello", 60)
