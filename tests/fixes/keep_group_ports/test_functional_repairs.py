# SPDX-License-Identifier: Apache-2.0
"""keep_group_ports: what stock Heat's replacement repairs is still repaired, and only that."""

import pytest

from heat_fixes.probes import templates as t
from heat_fixes.probes.wiring import addresses
from tests.functional import support as s


def delete(cloud, stack, port):
    cloud.call("DELETE", "neutron", f"/v2.0/ports/{port['id']}")  # no member may delete an attached port


def strip(cloud, stack, port):
    for floating_ip in stack.sandbox.neutron("GET", "/floatingips", port_id=port["id"])["floatingips"]:
        stack.sandbox.neutron("PUT", f"/floatingips/{floating_ip['id']}", {"floatingip": {"port_id": None}})
    stack.sandbox.neutron("PUT", f"/ports/{port['id']}", {"port": {"fixed_ips": []}})


def detach(cloud, stack, port):
    stack.sandbox.nova("DELETE", f"/servers/{port['device_id']}/os-interface/{port['id']}")
    s.eventually(lambda: not s.show_port(stack.sandbox, port["id"])["device_id"])


def mark_port(cloud, stack, port):
    s.mark_unhealthy(stack, "group/0/port")


def break_server(cloud, stack, port):
    cloud.call("POST", "nova", f"/v2.1/servers/{port['device_id']}/action", json={"os-resetState": {"state": "error"}})


@pytest.mark.parametrize("damage", [delete, strip, mark_port])
@pytest.mark.fixes("Cannot update the fixed_ips")
def test_a_damaged_port_is_replaced_and_its_sibling_kept(cloud, sandbox, networks, damage):
    stack = s.create_group(sandbox, 2, s.member(networks))
    before = addresses(stack)
    damage(cloud, stack, before["group/0/port"])

    after = addresses(stack.update())

    assert after["group/1/port"] == before["group/1/port"]
    assert after["group/0/port"]["id"] != before["group/0/port"]["id"]
    for same in ("device_id", "floating_ips"):
        assert after["group/0/port"][same] == before["group/0/port"][same]
    s.assert_wired(stack, "group/0/")


@pytest.mark.fixes("Cannot update the fixed_ips")
def test_a_detached_port_is_attached_again(cloud, sandbox, networks):
    stack = s.create_group(sandbox, 1, s.member(networks))
    before = addresses(stack)
    detach(cloud, stack, before["group/0/port"])
    assert addresses(stack.update()) == before
    s.assert_wired(stack, "group/0/")


@pytest.mark.parametrize(
    "pinned", [False, pytest.param(True, marks=[pytest.mark.convergence, pytest.mark.needs("pass_on_addresses")])]
)
@pytest.mark.fixes("Cannot update the fixed_ips")
def test_a_port_whose_definition_changed_is_replaced(sandbox, networks, pinned):
    fixed = {"fixed_ips": [{"ip_address": "198.18.3.77"}]} if pinned else {}
    stack = s.create_group(sandbox, 1, s.member(networks, **fixed))
    before = addresses(stack)["group/0/port"]

    after = addresses(stack.update(files=s.member_file(s.member(networks, name="new", **fixed))))["group/0/port"]

    assert after["id"] != before["id"] and after["floating_ips"] == before["floating_ips"]
    assert (after["fixed_ips"] == before["fixed_ips"]) == pinned
    s.assert_wired(stack, "group/0/")


@pytest.mark.parametrize("noticed_by", ["check", "template"])
@pytest.mark.fixes("Cannot update the fixed_ips")
def test_a_server_in_error_is_replaced_and_has_a_port(cloud, sandbox, networks, noticed_by):
    resources = s.member(networks)
    stack = s.create_group(sandbox, 1, resources)
    before = addresses(stack)["group/0/port"]
    break_server(cloud, stack, before)
    if noticed_by == "check":
        sandbox.heat("POST", stack.path + "/actions", {"check": None})
        s.eventually(lambda: stack.show()["stack_status"] == "CHECK_FAILED")
    else:
        resources["server"] = s.server(user_data="new")

    stack.update(s.group_template(1), files=s.member_file(resources))

    assert stack.ids()["group/0/server"] != before["device_id"]
    s.assert_wired(stack, "group/0/")


@pytest.mark.convergence
@pytest.mark.fixes("Cannot update the fixed_ips")
def test_a_server_in_error_that_nobody_has_noticed_does_not_stop_a_resize(cloud, sandbox, networks):
    stack = s.create_group(sandbox, 1, s.member(networks))
    before = addresses(stack)["group/0/port"]
    break_server(cloud, stack, before)
    assert addresses(stack.update(parameters={"count": 2}))["group/0/port"] == before


@pytest.mark.parametrize("name, change", [("server", {"user_data": "new"}), ("renamed", {})])
@pytest.mark.fixes("Cannot update the fixed_ips")
def test_a_new_server_gets_the_floating_ip_and_under_the_same_name_the_port(sandbox, networks, name, change):
    def member(name, **change):
        user = t.resource("OS::Heat::None", name)  # or the old server may be gone before the port is looked at
        return {**s.member(networks, with_server=False), name: s.server(**change), "user": user}

    stack = s.create_group(sandbox, 1, member("server"))
    before = addresses(stack)["group/0/port"]
    after = addresses(stack.update(files=s.member_file(member(name, **change))))["group/0/port"]
    assert after["device_id"] != before["device_id"] and after["floating_ips"] == before["floating_ips"]
    assert (after["id"] == before["id"]) is (name == "server")
    s.assert_wired(stack, "group/0/", name)


@pytest.mark.fixes('"Test Resource failed" in')
def test_a_rename_that_fails_and_is_undone_leaves_the_old_server_on_the_network(sandbox, networks):
    # What refers to the old server keeps it from being deleted before the failure.
    resources = {**s.member(networks), "user": t.resource("OS::Heat::Value", value=t.ref("server"))}
    stack = s.create_group(sandbox, 1, resources)
    before = addresses(stack)
    failure = t.resource("OS::Heat::TestResource", "renamed", fail=True)
    renamed = {**s.member(networks, with_server=False), "renamed": s.server(), "failure": failure}
    renamed["user"] = t.resource("OS::Heat::Value", "failure", value=t.ref("renamed"))
    assert "Test Resource failed" in stack.start_update(files=s.member_file(renamed)).settle()["stack_status_reason"]

    old = before["group/0/port"]
    assert s.attached_ports(sandbox, old["device_id"]) == {old["id"]}

    after = addresses(stack.update(files=s.member_file(resources)))["group/0/port"]
    assert (after["device_id"], after["floating_ips"]) == (old["device_id"], old["floating_ips"])
    s.assert_wired(stack, "group/0/")


@pytest.mark.fixes("Cannot update the fixed_ips")
def test_a_floating_ip_that_heat_does_not_manage_is_never_lost(sandbox, networks):
    stack = s.create_group(sandbox, 2, s.member(networks, with_server=False, floating=False))
    ids = stack.ids()
    request = {"floating_network_id": networks["external"], "port_id": ids["group/0/port"]}
    path = "/floatingips/" + sandbox.neutron("POST", "/floatingips", {"floatingip": request})["floatingip"]["id"]
    try:
        assert stack.update().ids() == ids
        s.mark_unhealthy(stack, "group/0/port")
        assert "Cannot update the fixed_ips" in stack.start_update().settle()["stack_status_reason"]
        assert sandbox.neutron("GET", path)["floatingip"]["port_id"] == ids["group/0/port"]
    finally:
        sandbox.neutron("DELETE", path)


@pytest.mark.regression("1.1.0")
@pytest.mark.parametrize("how", ["deleted", "cleared", "association"])
@pytest.mark.fixes('[each["id"] for each in live]', "could not be found")
def test_a_floating_ip_that_somebody_took_away_comes_back(sandbox, networks, how):
    resources = s.member(networks, with_server=False)
    if how == "association":
        link = {"floatingip_id": t.ref("floating_ip"), "port_id": resources["floating_ip"]["properties"].pop("port_id")}
        resources["link"] = t.neutron("FloatingIPAssociation", **link)
    stack = s.create_group(sandbox, 1, resources)
    ids = stack.ids()
    path = "/floatingips/" + ids["group/0/floating_ip"]
    if how == "deleted":
        sandbox.neutron("DELETE", path)
    else:
        sandbox.neutron("PUT", path, {"floatingip": {"port_id": None}})
    floating_ip = stack.update().ids()["group/0/floating_ip"]
    live = sandbox.neutron("GET", "/floatingips", port_id=ids["group/0/port"])["floatingips"]
    assert [each["id"] for each in live] == [floating_ip]


@pytest.mark.regression("1.1.0")
@pytest.mark.fixes("after[key] == before[key]")
def test_a_kept_port_gets_the_settings_that_a_new_one_would(sandbox, networks):
    group = sandbox.create(t.hot(group=t.neutron("SecurityGroup"))).ids()["group"]
    stack = s.create_group(sandbox, 1, s.member(networks, with_server=False, floating=False))
    before = s.show_port(sandbox, stack.ids()["group/0/port"])
    meddling = {
        "security_groups": [group],
        "allowed_address_pairs": [{"ip_address": "0.0.0.0/0"}],
        "admin_state_up": False,
    }
    sandbox.neutron("PUT", "/ports/" + before["id"], {"port": meddling})
    after = s.show_port(sandbox, stack.update().ids()["group/0/port"])
    for key in (*meddling, "fixed_ips", "id"):
        assert after[key] == before[key]
