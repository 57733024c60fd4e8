# SPDX-License-Identifier: Apache-2.0
"""pass_on_addresses takes nothing from a resource that works, and what it gives back is whole."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud import faults
from tests.functional import support as s

pytestmark = pytest.mark.convergence
ADDRESS, MAC_ADDRESS = "198.18.0.50", "fa:16:3e:00:00:5c"
PINNED = t.neutron("Port", "subnet", network=t.ref("net"), fixed_ips=[{"ip_address": ADDRESS}])
MARK = "metadata: {heat_fixes: {delete_before_replace: true}}"


def on_port(name, port=PINNED, depends_on=(), **others):
    server = s.server(depends_on, networks=[{"port": t.ref(name)}])
    return t.hot(server=server, **{name: port}, **t.private_network(), **others)


def addresses_of(sandbox, server):
    ports = [s.show_port(sandbox, port_id) for port_id in s.attached_ports(sandbox, server)]
    return [each["ip_address"] for port in ports for each in port["fixed_ips"]]


@pytest.mark.regression("1.1.0")
def test_a_renamed_port_takes_its_address_only_with_the_mark(cloud, alone):
    stack = alone.create(on_port("port"))
    server, before = stack.ids()["server"], s.writes(cloud, alone)
    reason = s.fail_update(stack, on_port("renamed"))
    assert "already allocated" in reason and MARK in reason
    assert not [write for write in s.writes(cloud, alone)[len(before) :] if write.startswith("PUT")]
    assert addresses_of(alone, server) == [ADDRESS]

    ids = stack.update(on_port("renamed", s.consenting(PINNED))).ids()
    assert s.attached_ports(alone, server) == {ids["renamed"]} and addresses_of(alone, server) == [ADDRESS]


@pytest.mark.regression("1.1.0")
def test_a_server_keeps_its_address_while_another_resource_fails(sandbox):
    stack = sandbox.create(on_port("port"))
    server = stack.ids()["server"]
    s.fail_update(stack, on_port("renamed", depends_on="failure", failure=s.failure("subnet")))
    assert addresses_of(sandbox, server) == [ADDRESS]


@pytest.mark.cinder
@pytest.mark.regression("1.1.0")
def test_a_locked_server_with_a_volume_keeps_its_address(sandbox):
    def template(name):
        server = s.server(networks=[{"subnet": t.ref("subnet"), "fixed_ip": ADDRESS}])
        link = t.resource("OS::Cinder::VolumeAttachment", volume_id=t.ref("data"), instance_uuid=t.ref(name))
        return t.hot(data=t.resource("OS::Cinder::Volume", size=1), link=link, **{name: server}, **t.private_network())

    stack = sandbox.create(template("server"))
    server = stack.ids()["server"]
    with s.locked(sandbox, server):
        reason = s.fail_update(stack, template("renamed"), timeout_mins=2)
        assert addresses_of(sandbox, server) == [ADDRESS] and MARK in reason


@pytest.mark.regression("1.1.0")
def test_a_server_keeps_its_address_while_what_goes_before_it_is_deleted(sandbox):
    """That is when a guest runs a deployment with `actions: [DELETE]`, for which `farewell` stands."""
    server = s.server(networks=[{"subnet": t.param("subnet"), "fixed_ip": ADDRESS}])
    farewell = t.resource("OS::Heat::TestResource", "server", action_wait_secs={"delete": 30})
    host = t.hot(parameters={"subnet": ""}, server=server, farewell=farewell)

    def template(name):
        return t.hot(**{name: t.resource("host.yaml", subnet=t.ref("subnet"))}, **t.private_network())

    stack = sandbox.create(template("host"), files=t.files(host=host))
    old, server = stack.nested("host"), stack.ids()["host/server"]
    stack.start_update(template("renamed"))
    s.eventually(lambda: "renamed/server" in stack.ids())
    s.eventually(lambda: stack.resources()["renamed/server"]["resource_status"].endswith(("FAILED", "CREATE_COMPLETE")))
    ports = sandbox.neutron("GET", "/ports", device_id=server)["ports"]
    assert old.resources()["farewell"]["resource_status"] == "DELETE_IN_PROGRESS"
    assert [each["ip_address"] for port in ports for each in port["fixed_ips"]] == [ADDRESS]


@pytest.mark.regression("1.1.0")
def test_going_back_fails_until_the_address_is_back(cloud, sandbox):
    stack = sandbox.create(on_port("port"))
    ids = stack.ids()
    s.fail_update(stack, on_port("renamed", s.consenting(PINNED), "failure", failure=s.failure("renamed")))
    with faults.failing(cloud, f"neutron PUT .*/ports/{ids['port']}", times=1, sandbox=sandbox):
        assert "503" in s.fail_update(stack, on_port("port"))
    assert stack.update().ids() == ids and addresses_of(sandbox, ids["server"]) == [ADDRESS]


@pytest.mark.regression("1.1.0")
def test_going_back_returns_the_address_of_a_port_whose_replacement_failed(sandbox):
    stack = sandbox.create(on_port("port"))
    ids = stack.ids()
    refused = t.neutron(
        "Port", "subnet", **PINNED["properties"], replacement_policy="REPLACE_ALWAYS", value_specs={"nonsense": 1}
    )
    assert "nonsense" in s.fail_update(stack, on_port("port", refused))
    assert stack.update(on_port("port")).ids() == ids and addresses_of(sandbox, ids["server"]) == [ADDRESS]


@pytest.mark.regression("1.1.0")
def test_an_unmarked_template_cannot_take_what_a_marked_one_has_finished_taking(sandbox):
    stack = sandbox.create(on_port("port")).update(on_port("second", s.consenting(PINNED)))
    assert MARK in s.fail_update(stack, on_port("third"))
    assert addresses_of(sandbox, stack.ids()["server"]) == [ADDRESS]


@pytest.mark.regression("1.1.0")
@pytest.mark.long_lists
@pytest.mark.parametrize("cause", ["unhealthy", "renamed"])
def test_a_port_that_is_made_again_is_whole(sandbox, networks, cause):
    def files(**others):
        options = {"extra_dhcp_opts": [{"opt_name": "bootfile-name", "opt_value": "boot"}]}
        pins = {"mac_address": MAC_ADDRESS, "fixed_ips": [{"ip_address": ADDRESS}]}
        port = t.neutron("Port", network=t.param("net"), tags=["blue"], value_specs=options, **pins)
        return t.files(host=t.hot(parameters={"net": ""}, port=port, server=s.server(), **others))

    def port_and_forwardings():
        (port_id,) = s.attached_ports(sandbox, ids["host/server"])
        port = s.show_port(sandbox, port_id)
        forwardings = sorted(sandbox.neutron("GET", path)["port_forwardings"], key=lambda each: each["external_port"])
        kept = ("mac_address", "fixed_ips", "tags", "extra_dhcp_opts", "name", "security_groups")
        return {key: port[key] for key in kept}, [
            (each["external_port"], each["internal_port_id"] == port_id) for each in forwardings
        ]

    router = t.router()
    router["router"]["properties"]["external_gateway_info"]["network"] = networks["external"]
    reserved = t.neutron("FloatingIP", "interface", floating_network=networks["external"])
    host = t.resource("host.yaml", "reserved", net=t.ref("net"))

    def template(name, snippet=host):
        user = t.resource("OS::Heat::None", name)
        return t.hot(user=user, reserved=reserved, **{name: snippet}, **t.private_network(), **router)

    stack = sandbox.create(template("host"), files=files())
    ids = stack.ids()
    path = f"/floatingips/{ids['reserved']}/port_forwardings"
    forwarding = {"internal_port_id": ids["host/port"], "internal_ip_address": ADDRESS, "protocol": "tcp"}
    for number in (22, 80, 443):  # more than fit on a page, in a cloud with paging
        ports = {"internal_port": number, "external_port": 2000 + number}
        sandbox.neutron("POST", path, {"port_forwarding": {**forwarding, **ports}})
    before = port_and_forwardings()

    failing = files(failure=s.failure("server"))
    if cause == "unhealthy":
        s.mark_unhealthy(stack, "host")
        s.fail_update(stack, files=failing)
    else:
        s.fail_update(stack, template("heir", s.consenting(host)), files=failing)
        assert port_and_forwardings() == before
        assert stack.update(template("host"), files=files()).ids()["host/server"] == ids["host/server"]
    assert port_and_forwardings() == before


@pytest.mark.parametrize("taker", ["new_server", "old_server", "router"])
@pytest.mark.regression("1.1.0")
def test_after_a_failed_replacement_the_next_template_gives_the_port_to_another(sandbox, taker):
    def template(server, **others):
        ports = {name: t.neutron("Port", "subnet", network=t.ref("net")) for name in ("port", "spare", "third")}
        others = {"other": s.server(networks=[{"port": t.ref("third")}]), **others}
        return t.hot(server=server, router=t.neutron("Router"), **ports, **others, **t.private_network())

    stack = sandbox.create(template(s.server()))
    s.fail_update(stack, template(s.server(availability_zone="nowhere")))
    takers = {
        "new_server": {"new": s.server()},
        "old_server": {"other": s.server()},
        "router": {"new": t.neutron("RouterInterface", router=t.ref("router"), port=t.ref("port"))},
    }
    # The taker goes first, so that it does not depend on a race whether the port is free.
    server = s.server(list(takers[taker]), networks=[{"port": t.ref("spare")}])
    ids = stack.update(template(server, **takers[taker])).ids()
    holder = {"new_server": "new", "old_server": "other", "router": "router"}[taker]
    assert s.show_port(sandbox, ids["port"])["device_id"] == ids[holder]
    assert s.attached_ports(sandbox, ids["server"]) == {ids["spare"]}


def test_scan_lists_what_pins_an_address_without_the_mark(heat, sandbox):
    loose = t.neutron("Port", "subnet", network=t.ref("net"), fixed_ips=[{"subnet": t.ref("subnet")}])
    marked = s.consenting(t.neutron("Port", "port", network=t.ref("net"), mac_address=MAC_ADDRESS))
    stack = sandbox.create(
        t.hot(port=PINNED, loose={**loose, "depends_on": "port"}, marked=marked, **t.private_network())
    )
    assert s.findings(heat, stack) == [(stack.name, "port", "differs")]


def test_an_address_that_is_taken_after_the_rollback_has_passed_goes_back(cloud, alone):
    ids = alone.create(t.hot(**t.private_network())).ids()
    port = s.consenting(t.neutron("Port", network=ids["net"], fixed_ips=[{"ip_address": "198.18.0.50"}]))

    def template(name, fail):
        reader = t.resource("OS::Heat::Value", value=t.ref(name))
        return t.hot(**{name: port}, reader=reader, switch=t.resource("OS::Heat::TestResource", fail=fail))

    def has_event(text):
        events = alone.heat("GET", stack.path + "/events")["events"]
        return any(text in "{resource_name} {resource_status} {resource_status_reason}".format(**e) for e in events)

    stack = alone.create(template("old", False))
    old = stack.ids()["old"]
    hook = {"resource_registry": {"resources": {"switch": {"hooks": "pre-update"}}}}
    # The new port has decided to take the address by then, and has not yet saved the old one.
    with faults.failing(cloud, "neutron GET .*/floatingips", times=1, hold=True, sandbox=alone) as lookup:
        stack.start_update(template("new", True), environment=hook, disable_rollback=False)
        s.eventually(lambda: lookup.is_holding and has_event("paused until Hook"))
        alone.heat("POST", stack.path + "/resources/switch/signal", {"unset_hook": "pre-update"})
        s.eventually(lambda: has_event("switch DELETE_COMPLETE"))
    stack.expect("ROLLBACK_COMPLETE")
    assert [each["ip_address"] for each in s.show_port(alone, old)["fixed_ips"]] == ["198.18.0.50"]


@pytest.mark.fixes("ROLLBACK_FAILED")
def test_a_rollback_fails_if_the_old_server_is_locked_and_the_next_update_gives_it_its_port(sandbox, networks):
    def template(user_data, fails=False):
        later = t.resource("OS::Heat::TestResource", "server", fail=fails, action_wait_secs={"update": 5})
        return t.hot(
            port=t.neutron("Port", network=networks["network"]), server=s.server(user_data=user_data), later=later
        )

    stack = sandbox.create(template("old"))
    ids = stack.ids()
    stack.start_update(template("new", fails=True), disable_rollback=False)
    s.eventually(lambda: s.show_port(sandbox, ids["port"])["device_id"] not in ("", ids["server"]))
    with s.locked(sandbox, ids["server"]):
        s.eventually(lambda: stack.show()["stack_status"] in ("ROLLBACK_COMPLETE", "ROLLBACK_FAILED"))
        assert stack.show()["stack_status"] == "ROLLBACK_FAILED"
    s.wait_for_workers(stack)
    s.assert_wired(stack.update(template("old"), disable_rollback=True), "")


@pytest.mark.regression("1.2.0")
def test_a_failed_update_is_no_consent(cloud, sandbox):
    def template(name, **properties):
        server = s.server(networks=[{"port": t.ref(name)}], **properties)
        return t.hot(server=server, **{name: PINNED}, **t.private_network())

    stack = sandbox.create(template("port"))
    server = stack.ids()["server"]
    with faults.failing(cloud, "^nova (PUT|POST) .*/metadata", sandbox=sandbox):
        s.fail_update(stack, template("port", metadata={"new": "value"}))
    reason = s.fail_update(stack, template("renamed", user_data="two", availability_zone="nowhere"))
    assert addresses_of(sandbox, server) == [ADDRESS] and MARK in reason


@pytest.mark.regression("1.2.0")
def test_a_replacement_that_could_not_detach_the_port_is_no_consent(sandbox):
    def template(name, **properties):
        server = s.server(networks=[{"subnet": t.ref("subnet"), "fixed_ip": ADDRESS}], **properties)
        return t.hot(**{name: server}, user=t.resource("OS::Heat::None", name), **t.private_network())

    stack = sandbox.create(template("server"))
    server = stack.ids()["server"]
    with s.locked(sandbox, server):
        s.fail_update(stack, template("server", user_data="two"))
    assert MARK in s.fail_update(stack, template("renamed"))
    assert addresses_of(sandbox, server) == [ADDRESS]


@pytest.mark.regression("1.2.0")
@pytest.mark.slow
@pytest.mark.without_a_broker
def test_a_server_gets_its_port_back_when_its_guest_lets_go_late(sandbox):
    def template(user_data):
        server = s.server(metadata={"embedded_guest": "late"}, user_data=user_data)
        return t.hot(server=server, port=PINNED, **t.private_network())

    def has_ended():
        actions = sandbox.nova("GET", f"/servers/{server}/os-instance-actions")["instanceActions"]
        (detach,) = [each for each in actions if each["action"] == "detach_interface"]
        path = f"/servers/{server}/os-instance-actions/{detach['request_id']}"
        (event,) = sandbox.connection.compute.get(path, microversion="2.51").json()["instanceAction"]["events"]
        return event["finish_time"]

    stack = sandbox.create(template("one"))
    server = stack.ids()["server"]
    assert "detach" in s.fail_update(stack, template("two"))
    s.eventually(has_ended)
    assert addresses_of(sandbox, server) == [ADDRESS]
