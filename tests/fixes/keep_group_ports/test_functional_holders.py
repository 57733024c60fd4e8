# SPDX-License-Identifier: Apache-2.0
"""keep_group_ports: a port is kept only if it is whole, and whoever is to hold it will get it."""

import itertools

import pytest

from heat_fixes.probes import templates as t
from heat_fixes.probes.wiring import addresses
from tests.cloud import database, faults
from tests.cloud.cloud import FLAVOR, IMAGE
from tests.cloud.heat import with_package
from tests.functional import support as s

INNER = t.hot(
    parameters={"port": "", "zone": "nova", "data": "old"},
    server=s.server(networks=[{"port": t.param("port")}], availability_zone=t.param("zone"), user_data=t.param("data")),
)
INSTANCE = {"ImageId": IMAGE, "InstanceType": FLAVOR, "NetworkInterfaces": [t.ref("port")]}
HOLDERS = {
    "server": s.server(),
    "instance": t.resource("AWS::EC2::Instance", **INSTANCE),
    "nested": t.resource("inner.yaml", port=t.ref("port")),
}
REPLACING = {
    "server": s.server(user_data="new"),
    "instance": t.resource("AWS::EC2::Instance", UserData="new", **INSTANCE),
    "nested": t.resource("inner.yaml", port=t.ref("port"), data="new"),
}
FAILING = {
    "server": s.server(availability_zone="nowhere"),
    "instance": t.resource("AWS::EC2::Instance", AvailabilityZone="nowhere", **INSTANCE),
    "nested": t.resource("inner.yaml", port=t.ref("port"), zone="nowhere"),
}


def files(networks, **holders):
    return t.files(member=t.hot(**s.member(networks, with_server=False, floating=False), **holders), inner=INNER)


def create(sandbox, networks, **holders):
    stack = sandbox.create(s.group_template(1), files=files(networks, **holders))
    return stack, addresses(stack)["group/0/port"]


def fail_and_go_back(stack, way_back, failing, sound, cause="availability zone"):
    if way_back == "rollback":
        s.roll_back(stack, files=failing)
    else:
        assert cause in s.fail_update(stack, files=failing)
        stack.update(files=sound)


def assert_held(stack, name="holder"):
    """Return the port, which the server of that name has, or the server in that nested stack."""
    ids = stack.ids()
    server_id = ids.get(f"group/0/{name}/server") or ids[f"group/0/{name}"]
    assert s.attached_ports(stack.sandbox, server_id) == {ids["group/0/port"]}
    return addresses(stack)["group/0/port"]


@pytest.mark.parametrize("kind", [pytest.param("nested", marks=pytest.mark.quick), "instance"])
def test_the_successor_of_an_unhealthy_holder_gets_a_new_port(sandbox, networks, kind):
    stack, before = create(sandbox, networks, holder=HOLDERS[kind])
    s.mark_unhealthy(stack, "group/0/holder")
    after = assert_held(stack.update())
    assert after["id"] != before["id"] and after["device_id"] != before["device_id"]


@pytest.mark.parametrize("old, new", [("nested", "server"), ("server", "instance"), ("instance", "nested")])
def test_a_holder_of_another_type_gets_a_new_port(sandbox, networks, old, new):
    stack, before = create(sandbox, networks, holder=HOLDERS[old])
    assert assert_held(stack.update(files=files(networks, holder=HOLDERS[new])))["id"] != before["id"]


@pytest.mark.convergence
@pytest.mark.parametrize("way_back", ["rollback", "update"])
@pytest.mark.parametrize("old, new", list(itertools.permutations(HOLDERS, 2)))
def test_a_holder_has_a_port_again_after_its_successor_has_failed(sandbox, networks, old, new, way_back):
    stack, before = create(sandbox, networks, holder=HOLDERS[old])
    fail_and_go_back(stack, way_back, files(networks, holder=FAILING[new]), files(networks, holder=HOLDERS[old]))
    assert assert_held(stack)["device_id"] == before["device_id"]


@pytest.mark.convergence
@pytest.mark.parametrize("way_back", ["rollback", "update"])
@pytest.mark.parametrize("name", ["holder", "renamed"])
@pytest.mark.parametrize("kind", HOLDERS)
def test_a_holder_has_a_port_again_after_a_successor_of_its_own_type_has_failed(
    sandbox, networks, kind, name, way_back
):
    def member(name, holder):
        return files(networks, **{name: holder, "user": t.resource("OS::Heat::Value", value=t.ref(name))})

    stack = sandbox.create(s.group_template(1), files=member("holder", HOLDERS[kind]))
    server = addresses(stack)["group/0/port"]["device_id"]
    fail_and_go_back(stack, way_back, member(name, FAILING[kind]), member("holder", HOLDERS[kind]))
    assert assert_held(stack)["device_id"] == server


@pytest.mark.convergence
@pytest.mark.parametrize("way_back", ["rollback", "update"])
@pytest.mark.parametrize("name", ["holder", "renamed"])
@pytest.mark.parametrize("old, new", list(itertools.product(HOLDERS, repeat=2)))
def test_a_holder_has_a_port_after_a_failure_that_follows_its_successor(sandbox, networks, old, new, name, way_back):
    def member(name, holder, fail):
        user = t.resource("OS::Heat::TestResource", value=t.ref(name), fail=fail, update_replace=True)
        return files(networks, **{name: holder, "user": user})

    sound = member("holder", HOLDERS[old], fail=False)
    stack = sandbox.create(s.group_template(1), files=sound)
    fail_and_go_back(stack, way_back, member(name, REPLACING[new], fail=True), sound, cause="Test Resource failed")
    assert_held(stack)


@pytest.mark.fixes("delete_port is disallowed by policy")
def test_a_new_port_moves_between_two_servers_that_both_mention_it(sandbox, networks):
    mention = {"address": {"get_attr": ["port", "fixed_ips", 0, "ip_address"]}}
    with_port = s.server(metadata=mention)
    without = s.server(metadata=mention, networks=[{"network": networks["network"]}])
    stack, before = create(sandbox, networks, first=with_port, second=without)

    stack.update(files=files(networks, first={**without, "depends_on": "second"}, second=with_port))

    assert assert_held(stack, "second")["id"] != before["id"]
    assert len(s.attached_ports(sandbox, stack.ids()["group/0/first"])) == 1


@pytest.mark.fixes("delete_port is disallowed by policy")
@pytest.mark.parametrize("names_the_network", [False, True])
def test_a_server_that_hands_its_port_on_gets_one_of_its_own(sandbox, networks, names_the_network):
    network = {"network": networks["network"]}
    first = s.server(networks=[{"port": t.ref("port"), **(network if names_the_network else {})}])
    stack, before = create(sandbox, networks, first=first)

    stack.update(files=files(networks, first=s.server(networks=[network]), second=s.server(["first"])))

    assert assert_held(stack, "second")["id"] != before["id"]
    assert len(s.attached_ports(sandbox, stack.ids()["group/0/first"])) == 1


@pytest.mark.fixes("s.attached_ports(stack.sandbox, server_id)")
def test_a_second_server_does_not_take_the_port_from_one_that_is_still_given_it(own_heat, request, networks):
    settings = {"action_retry_limit": 0}
    _, sandbox = own_heat({"DEFAULT": settings} if request.config.getoption("--stock") else with_package(settings))
    stack, before = create(sandbox, networks, holder=HOLDERS["nested"])
    assert "in use" in s.fail_update(stack, files=files(networks, holder=HOLDERS["nested"], rival=s.server()))
    assert assert_held(stack) == before


@pytest.mark.parametrize("kind", ["server", "nested"])
def test_a_suspended_server_that_something_refers_to_is_renamed(sandbox, networks, kind):
    def named(name):
        return {name: HOLDERS[kind], "user": t.resource("OS::Heat::Value", value=t.ref(name))}

    stack, before = create(sandbox, networks, **named("holder"))
    s.server_action(sandbox, before["device_id"], "suspend", "SUSPENDED")
    assert_held(stack.update(files=files(networks, **named("renamed"))), "renamed")


@pytest.mark.fixes("in vm_state suspended")
@pytest.mark.parametrize("kind", HOLDERS)
def test_a_suspended_server_that_stays_keeps_its_port(sandbox, networks, kind):
    stack, before = create(sandbox, networks, holder=HOLDERS[kind])
    s.server_action(sandbox, before["device_id"], "suspend", "SUSPENDED")
    extra = t.resource("OS::Heat::None")
    assert assert_held(stack.update(files=files(networks, holder=HOLDERS[kind], extra=extra))) == before


def test_an_instance_whose_port_was_detached_gets_one(sandbox, networks):
    stack, before = create(sandbox, networks, holder=HOLDERS["instance"])
    sandbox.nova("DELETE", f"/servers/{before['device_id']}/os-interface/{before['id']}")
    s.eventually(lambda: not s.show_port(sandbox, before["id"])["device_id"])
    assert_held(stack.update())


@pytest.mark.fixes("delete_port is disallowed by policy")
@pytest.mark.parametrize("kind", ["json", "comma_delimited_list"])
def test_a_group_of_servers_holds_the_ports_of_another_group(sandbox, networks, kind):
    ports = t.group(s.PORT, network=networks["network"], replacement_policy="REPLACE_ALWAYS")
    servers = t.group("picker.yaml", ports={"get_attr": ["ports", "refs"]}, index="%index%")
    picked = {"get_param": ["ports", t.param("index")]}
    picker = t.hot(parameters={"ports": [], "index": 0}, server=s.server(networks=[{"port": picked}]))
    picker["parameters"]["ports"]["type"] = kind
    stack = sandbox.create(t.hot(parameters={"count": 2}, ports=ports, servers=servers), files=t.files(picker=picker))
    before = addresses(stack)
    assert before.items() < addresses(stack.update(parameters={"count": 3})).items()


@pytest.mark.parametrize("change", ["another range", "another IP version"])
@pytest.mark.needs("true_dry_run")
def test_a_port_follows_its_networks_subnets_and_a_dry_run_says_so(sandbox, change):
    group = t.group(s.PORT, ["subnet"], network=t.ref("net"), replacement_policy="REPLACE_ALWAYS")
    template = t.hot(parameters={"count": 1}, group=group, **t.private_network())
    stack = sandbox.create(template)
    if change == "another range":
        template["resources"]["subnet"]["properties"]["cidr"] = "10.6.0.0/24"
        # Else Neutron may give the new port an address in the old range, which fails the update on either Heat.
        sandbox.neutron("PUT", "/subnets/" + stack.ids()["subnet"], {"subnet": {"allocation_pools": []}})
    else:
        template["resources"]["six"] = t.neutron("Subnet", network=t.ref("net"), cidr="fd00:7::/64", ip_version=6)
        group["depends_on"].append("six")
    before = stack.ids()["group/0"]
    assert s.listed(stack.dry_run(template, nested=True))["0"] == "replaced"
    assert stack.update(template).ids()["group/0"] != before


@pytest.mark.fixes("before.items() < addresses(stack).items()")
def test_a_signal_keeps_the_ports_on_a_subnet_that_is_marked_unhealthy(sandbox):
    template = s.scaling_template(1, s.PORT, network=t.ref("net"), replacement_policy="REPLACE_ALWAYS")
    template["resources"].update(t.private_network())
    stack = sandbox.create(template)
    before = addresses(stack)
    s.mark_unhealthy(stack, "subnet")
    s.scale_up(stack)
    assert before.items() < addresses(stack).items()


def test_a_trunk_that_is_renamed_gets_a_port(sandbox, networks):
    trunk = t.neutron("Trunk", port=t.ref("port"))
    stack, _ = create(sandbox, networks, trunk=trunk)
    ids = stack.update(files=files(networks, renamed=trunk)).ids()
    assert s.show_port(sandbox, ids["group/0/port"])["trunk_details"]["trunk_id"] == ids["group/0/renamed"]


@pytest.mark.parametrize("cause", ["a mark on stock Heat", "ERROR"])
def test_a_trunk_that_heat_replaces_for_its_state_gets_a_port(cloud, sandbox, stock, networks, cause):
    stack, _ = create(sandbox, networks, trunk=t.neutron("Trunk", port=t.ref("port")))
    old = stack.ids()["group/0/trunk"]
    if cause != "ERROR":
        s.mark_unhealthy(s.through(stock, stack), "group/0/trunk")
    else:
        # No API puts a trunk in ERROR. Only a backend does.
        database.execute(cloud.backend.database("neutron"), "UPDATE trunks SET status = 'ERROR' WHERE id = :id", id=old)
        s.fail_update(stack, files=files(networks, trunk=t.neutron("Trunk", port=t.ref("port"), name="new")))
    ids = stack.update().ids()
    assert s.show_port(sandbox, ids["group/0/port"])["trunk_details"]["trunk_id"] == ids["group/0/trunk"] != old


@pytest.mark.fixes("Update to properties port of trunk")
def test_a_trunk_that_stays_keeps_its_port(sandbox, networks):
    stack, before = create(sandbox, networks, trunk=t.neutron("Trunk", port=t.ref("port")))
    assert addresses(stack.update())["group/0/port"] == before


@pytest.mark.fixes('len(after["group/0"]["fixed_ips"])')
@pytest.mark.quick
def test_a_port_that_has_only_its_slaac_address_left_is_not_whole(sandbox):
    slaac = {"ip_version": 6, "ipv6_address_mode": "slaac", "ipv6_ra_mode": "slaac"}
    six = t.neutron("Subnet", network=t.ref("net"), cidr="fd00:6::/64", **slaac)
    group = t.group(s.PORT, network=t.ref("net"), replacement_policy="REPLACE_ALWAYS")
    stack = sandbox.create(t.hot(parameters={"count": 2}, group=group, six=six, **t.private_network()))
    before = addresses(stack)
    stripped = sandbox.neutron("PUT", "/ports/" + before["group/0"]["id"], {"port": {"fixed_ips": []}})["port"]
    assert len(stripped["fixed_ips"]) == 1

    after = addresses(stack.update())

    assert len(after["group/0"]["fixed_ips"]) == 2 and after["group/1"] == before["group/1"]


@pytest.mark.fixes("assert_held(stack.update())", 'outcome["stack_status"]')
@pytest.mark.parametrize("times", [1, None], ids=["once", "throughout"])
def test_an_error_of_neutron_or_nova_costs_no_port(cloud, sandbox, networks, times):
    stack, before = create(sandbox, networks, holder=s.server())
    # With a change to the server, Nova is asked whether it would let go.
    changed = files(networks, holder=s.server(image_update_policy="REPLACE"))
    for call in (f"neutron GET .*/ports/{before['id']}", f"nova GET .*/servers/{before['device_id']}$"):
        with faults.failing(cloud, call, times=times):
            outcome = stack.start_update(**({"files": changed} if "nova" in call else {})).settle()
        assert outcome["stack_status"] == ("UPDATE_COMPLETE" if times else "UPDATE_FAILED")
        assert times or "503" in outcome["stack_status_reason"]
        s.wait_for_workers(stack)
        assert assert_held(stack.update()) == before


def test_an_error_in_looking_up_the_networks_name_costs_no_port(cloud, sandbox):
    name = sandbox.unique("net")
    sandbox.create(t.hot(**t.private_network(name=name)))
    group = t.group(s.PORT, network=name, replacement_policy="REPLACE_ALWAYS")
    stack = sandbox.create(t.hot(parameters={"count": 1}, group=group))
    before = addresses(stack)
    for turn in range(4):  # each lookup of an update, in turn
        with faults.failing(cloud, rf"neutron GET .*/networks\?.*name={name}", nth=turn + 1, times=1):
            stack.start_update().settle()
        s.wait_for_workers(stack)
        assert addresses(stack) == before


def test_a_floating_ip_that_a_server_only_mentions_is_not_released(sandbox, networks):
    request = {"floatingip": {"floating_network_id": networks["external"]}}
    floating_ip = sandbox.neutron("POST", "/floatingips", request)["floatingip"]["id"]
    resources = s.member(networks, with_server=False, floating=False, fixed_ips=[{"ip_address": "198.18.3.99"}])
    resources["server"] = s.server(metadata={"floating_ip": floating_ip})
    try:
        stack = s.create_group(sandbox, 1, resources)
        port_id = stack.ids()["group/0/port"]
        sandbox.neutron("PUT", f"/floatingips/{floating_ip}", {"floatingip": {"port_id": port_id}})
        s.mark_unhealthy(stack, "group/0/port")
        assert "Cannot update the fixed_ips" in s.fail_update(stack)
        assert sandbox.neutron("GET", f"/floatingips/{floating_ip}")["floatingip"]["port_id"] == port_id
    finally:
        sandbox.neutron("DELETE", f"/floatingips/{floating_ip}")


@pytest.mark.regression("1.2.0")
@pytest.mark.without_a_broker
@pytest.mark.parametrize("guest", ["deaf", "paused"])
def test_a_server_whose_guest_keeps_its_port_is_renamed(sandbox, networks, guest):
    def named(name):
        server = s.server(metadata={"embedded_guest": guest})
        return {name: server, "user": t.resource("OS::Heat::Value", value=t.ref(name))}

    stack, before = create(sandbox, networks, **named("holder"))
    if guest == "paused":
        s.server_action(sandbox, before["device_id"], "pause", "PAUSED")
    assert_held(stack.update(files=files(networks, **named("renamed")), timeout_mins=2), "renamed")
