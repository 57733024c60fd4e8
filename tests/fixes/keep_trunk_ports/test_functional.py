# SPDX-License-Identifier: Apache-2.0
"""keep_trunk_ports."""

import pytest

from heat_fixes.probes import templates as t
from tests.cloud import faults
from tests.functional import support as s


def entry(port, vlan):
    return {
        "port": t.ref(port) if isinstance(port, str) else port,
        "segmentation_type": "vlan",
        "segmentation_id": vlan,
    }


def trunk(**vlans):
    ports = {name: t.neutron("Port", network=t.ref("net")) for name in ("port", "one", "other")}
    entries = [entry(port, vlan) for port, vlan in vlans.items()]
    return t.hot(trunk=t.neutron("Trunk", port=t.ref("port"), sub_ports=entries), **ports, **t.private_network())


def vlans(stack):
    ids = stack.ids()
    paths = {physical_id: path for path, physical_id in ids.items()}
    subports = stack.sandbox.neutron("GET", "/trunks/" + ids["trunk"])["trunk"]["sub_ports"]
    return {paths[each["port_id"]]: each["segmentation_id"] for each in subports}


@pytest.mark.fixes("vlans(stack)")
def test_a_refused_update_takes_no_subport(sandbox):
    stack = sandbox.create(trunk(one=20, other=21))
    s.fail_update(stack, trunk(one=20, other=20))
    assert vlans(stack) == {"one": 20, "other": 21}
    assert vlans(stack.update(trunk(one=21, other=20))) == {"one": 21, "other": 20}


@pytest.mark.fixes("vlans(stack", "could not be found")
@pytest.mark.parametrize("call", ["remove_subports", "add_subports"])
@pytest.mark.parametrize("then", [{"one": 20}, {"other": 21}], ids=["back", "again"])
def test_a_reply_is_lost(cloud, sandbox, call, then):
    stack = sandbox.create(trunk(one=20))
    with faults.failing(cloud, f"^neutron PUT .*/{call}", after=True, sandbox=sandbox):
        s.fail_update(stack, trunk(other=21))
    assert vlans(stack.update(trunk(**then))) == then


def test_a_subport_of_somebody_elses_stays_and_is_not_deleted(sandbox):
    stack = sandbox.create(trunk(one=20))
    ids = stack.ids()
    by_hand = [{"port_id": ids["other"], "segmentation_type": "vlan", "segmentation_id": 99}]
    sandbox.neutron("PUT", f"/trunks/{ids['trunk']}/add_subports", {"sub_ports": by_hand})
    assert vlans(stack.update(trunk(one=21))) == {"one": 21, "other": 99}
    sandbox.neutron("PUT", f"/trunks/{ids['trunk']}/remove_subports", {"sub_ports": [{"port_id": ids["other"]}]})


@pytest.mark.fixes("currently a subport")
def test_a_group_of_subports_shrinks(sandbox):
    def template(count):
        entries = [entry({"get_attr": ["group", "refs", number]}, 101 + number) for number in range(count)]
        resources = {**trunk()["resources"], "group": t.group(s.PORT, network=t.ref("net"))}
        resources["trunk"]["properties"]["sub_ports"] = entries
        return t.hot(parameters={"count": count}, **resources)

    assert vlans(sandbox.create(template(2)).update(template(1))) == {"group/0": 101}


def on_a_parent(mac_address, name="trunk", is_nested=False):
    parent = t.param("port") if is_nested else t.ref("port")
    users = {
        name: t.neutron("Trunk", port=parent),
        "server": s.server(networks=[{"port": {"get_attr": [name, "port_id"]}}]),
    }
    files = t.files(host=t.hot(parameters={"port": ""}, **users)) if is_nested else {}
    if is_nested:
        users = {"host": t.resource("host.yaml", port=t.ref("port"))}
    port = t.neutron("Port", network=t.ref("net"), mac_address=mac_address)
    return {"template": t.hot(port=port, **users, **t.private_network()), "files": files}


@pytest.mark.fixes("another parent")
@pytest.mark.parametrize("is_nested", [False, True])
def test_a_parents_replacement_is_refused_before_its_server_loses_the_address(sandbox, is_nested):
    old, new = (on_a_parent(f"fa:16:3e:20:00:0{number}", is_nested=is_nested) for number in (1, 2))
    stack = sandbox.create(**old)
    ids = stack.ids()
    port = s.show_port(sandbox, ids["port"])
    assert "another parent" in s.fail_update(stack, **new)
    assert s.show_port(sandbox, ids["port"]) == port
    assert stack.update(**old).ids() == ids


@pytest.mark.convergence
def test_the_parent_is_replaced_together_with_its_trunk(sandbox):
    stack = sandbox.create(**on_a_parent("fa:16:3e:20:00:01"))
    s.assert_wired(stack.update(**on_a_parent("fa:16:3e:20:00:02", name="renamed")), "")


def with_settings(template, **settings):
    template["resources"]["trunk"]["properties"].update(settings)
    return template


def test_a_trunk_and_its_parent_are_both_replaced_after_marks_on_stock_heat(sandbox, stock):
    stack = sandbox.create(trunk())
    before = stack.ids()
    for name in ("port", "trunk"):
        s.mark_unhealthy(s.through(stock, stack), name)
    after = stack.update().ids()
    assert sandbox.neutron("GET", "/trunks/" + after["trunk"])["trunk"]["port_id"] == after["port"] != before["port"]


@pytest.mark.regression("1.2.0")
@pytest.mark.parametrize("is_lost", [False, True], ids=["not made", "made"])
def test_going_back_from_a_description_that_met_an_outage(cloud, sandbox, is_lost):
    stack = sandbox.create(trunk())
    with faults.failing(cloud, "^neutron PUT .*/trunks/", after=is_lost, sandbox=sandbox):
        s.fail_update(stack, with_settings(trunk(), description="new"))
    assert sandbox.neutron("GET", "/trunks/" + stack.update(trunk()).ids()["trunk"])["trunk"]["description"] == ""


@pytest.mark.regression("1.2.0")
def test_a_trunk_is_enabled_or_disabled_together_with_a_change_of_its_subports(sandbox):
    stack = sandbox.create(with_settings(trunk(), admin_state_up=False))
    assert vlans(stack.update(with_settings(trunk(one=20), admin_state_up=True))) == {"one": 20}
    assert vlans(stack.update(with_settings(trunk(), admin_state_up=False))) == {}
    stack.update(with_settings(trunk(), admin_state_up=True))  # Neutron deletes no trunk that is disabled


@pytest.mark.regression("1.2.0")
def test_going_back_leaves_a_subport_that_somebody_else_had_added(sandbox):
    stack = sandbox.create(trunk())
    ids = stack.ids()
    by_hand = [{"port_id": ids["other"], "segmentation_type": "vlan", "segmentation_id": 99}]
    sandbox.neutron("PUT", f"/trunks/{ids['trunk']}/add_subports", {"sub_ports": by_hand})
    s.fail_update(stack, trunk(other=20))
    assert vlans(stack.update(trunk())) == {"other": 99}
