# SPDX-License-Identifier: Apache-2.0
"""Which ports are kept, and what is repaired first."""

import json
from unittest import mock

import pytest

from heat_fixes.probes import templates as t

ADDRESSES = [{"subnet_id": "subnet", "ip_address": "10.0.0.5"}]
PORT = t.neutron("Port", network="network", replacement_policy="REPLACE_ALWAYS")
SERVER = t.resource("OS::Nova::Server", image="image", flavor="flavor", networks=[{"port": t.ref("port")}])


def group(bench, **member):
    source = t.hot(parameters={"count": 1}, group=t.group("member.yaml"))
    return bench.create(source, t.files(member=t.hot(port=PORT, **member)))


def in_neutron(bench, **fields):
    live = {"status": "ACTIVE", "network_id": "network", "fixed_ips": ADDRESSES, "device_id": "", **fields}
    bench.neutron.show_port.return_value = {"port": live}
    bench.neutron.list_subnets.return_value = {"subnets": [{"id": "subnet", "ip_version": 4}]}
    return live


def in_nova(bench, status, server_id=None):
    bench.nova.servers.get.return_value = mock.Mock(id=server_id, status=status, to_dict=lambda: {"status": status})


def is_kept(bench, port):
    from heat.engine import resource

    try:
        if bench.needs_update(port):
            port.handle_update(port.t, None, {})
    except resource.UpdateReplace:
        return False
    return True


@pytest.mark.parametrize("live, kept", [({}, True), ({"status": "ERROR"}, False), ({"fixed_ips": []}, False)])
def test_only_a_healthy_port_is_kept(bench, live, kept):
    in_neutron(bench, **live)
    assert is_kept(bench, bench.in_update(bench.find(group(bench), "group/0/port"))) is kept
    bench.neutron.update_port.assert_not_called()


def test_a_port_outside_a_group_is_replaced(bench):
    in_neutron(bench)
    assert not is_kept(bench, bench.in_update(bench.create(t.hot(port=PORT))["port"]))


def test_a_changed_port_is_replaced(bench):
    in_neutron(bench)
    changed = t.hot(port=t.neutron("Port", name="new", **PORT["properties"]))
    assert not is_kept(bench, bench.in_update(bench.find(group(bench), "group/0/port"), changed))


@pytest.mark.parametrize("is_unhealthy", [False, True])
def test_the_port_fails_with_neutrons_reason_if_that_does_not_answer(bench, is_unhealthy):
    from heat.common import exception
    from neutronclient.common import exceptions

    port = bench.in_update(bench.find(group(bench), "group/0/port"))
    port._calling_engine_id = "engine"
    if is_unhealthy:
        port.state_set(port.CHECK, port.FAILED)
    outage = exceptions.ServiceUnavailable("Neutron is away")
    with mock.patch("heat_fixes.fixes.groups.keep_group_ports.facts._look_up_names", side_effect=outage):
        with pytest.raises(exception.ResourceFailure, match="Neutron is away"):
            bench.needs_update(port)
    assert port.state == (port.CHECK if is_unhealthy else port.UPDATE, port.FAILED)


@pytest.mark.parametrize(
    "live, changes",
    [
        ({"security_groups": ["default"], "allowed_address_pairs": []}, None),
        ({"security_groups": ["default", "other"]}, {"security_groups": ["default"]}),
        ({"security_groups": [], "port_security_enabled": False}, None),
        ({"allowed_address_pairs": [{"ip_address": "10.0.0.9"}]}, {"allowed_address_pairs": []}),
        ({"admin_state_up": False, "name": "unset in the template"}, {"admin_state_up": True}),
    ],
)
def test_a_kept_port_is_repaired(bench, live, changes):
    in_neutron(bench, project_id=bench.context.project_id, device_owner="", mac_address="02:00:00:00:00:01", **live)
    bench.neutron.list_security_groups.return_value = {"security_groups": [{"id": "default", "name": "default"}]}
    assert is_kept(bench, bench.in_update(bench.find(group(bench), "group/0/port")))
    assert [call[0][1]["port"] for call in bench.neutron.update_port.call_args_list] == ([changes] if changes else [])


def test_a_stripped_port_gets_its_addresses_back_but_not_while_heat_only_asks(bench):
    in_neutron(bench, fixed_ips=[])
    port = bench.in_update(bench.find(group(bench), "group/0/port"))
    port.data_set("port_fip", json.dumps(ADDRESSES))
    assert bench.needs_update(port)
    bench.neutron.update_port.assert_not_called()
    assert is_kept(bench, port)
    bench.neutron.update_port.assert_called_once_with(port.resource_id, {"port": {"fixed_ips": ADDRESSES}})


@pytest.mark.parametrize(
    "status, name, kept", [("SUSPENDED", "server", True), ("SUSPENDED", "new", False), ("ACTIVE", "new", False)]
)
def test_a_port_is_kept_only_if_it_stays_with_its_holder(bench, status, name, kept):
    top = group(bench, server=SERVER)
    in_neutron(bench, device_id=bench.find(top, "group/0/server").resource_id)
    in_nova(bench, status)
    assert is_kept(bench, bench.in_update(bench.find(top, "group/0/port"), t.hot(port=PORT, **{name: SERVER}))) is kept


def on_trunk(port):
    server = t.resource("OS::Nova::Server", flavor="flavor", networks=[{"port": {"get_attr": ["trunk", "port_id"]}}])
    return {
        "server": server,
        "trunk": t.neutron("Trunk", port=t.ref(port)),
        "other": t.neutron("Port", ["port"], network="network"),
    }


@pytest.mark.parametrize("parent, kept", [("port", True), ("other", False)])
def test_a_port_is_followed_through_another_resources_attribute(bench, parent, kept):
    bench.neutron.show_trunk.return_value = {"trunk": {"port_id": "port"}}
    top = group(bench, **on_trunk("port"))
    in_neutron(bench, device_id=bench.find(top, "group/0/server").resource_id)
    in_nova(bench, "ACTIVE")
    assert (
        is_kept(bench, bench.in_update(bench.find(top, "group/0/port"), t.hot(port=PORT, **on_trunk(parent)))) is kept
    )


def test_a_detached_port_is_attached_again(bench):
    top = group(bench, server=SERVER)
    live, server = in_neutron(bench), bench.find(top, "group/0/server")
    in_nova(bench, "ACTIVE", server.resource_id)
    bench.nova.servers.interface_attach.side_effect = lambda *_: live.update(device_id=server.resource_id)
    with mock.patch("heat.engine.clients.os.nova.NovaClientPlugin.check_interface_attach"):
        assert is_kept(bench, bench.in_update(bench.find(top, "group/0/port")))
    assert live["device_id"] == server.resource_id


@pytest.mark.parametrize("is_the_stacks, stripped", [(True, False), (False, True)])
def test_a_port_is_not_stripped_under_a_floating_ip_that_will_follow(bench, is_the_stacks, stripped):
    in_neutron(bench)
    top = group(bench, ip=t.neutron("FloatingIP", floating_network="public", port_id=t.ref("port")))
    found = bench.find(top, "group/0/ip").resource_id if is_the_stacks else "outside"
    bench.neutron.list_floatingips.return_value = {"floatingips": [{"id": found}]}
    port = bench.in_update(bench.find(top, "group/0/port"))
    bench.needs_update(port)
    port.prepare_for_replace()
    assert bench.neutron.update_port.called is stripped


@pytest.mark.parametrize("failed, sound, finding", [("port", {"0"}, "damaged"), ("server", set(), "exposed")])
def test_a_member_that_only_the_bug_has_failed_is_counted_and_found(bench, failed, sound, finding):
    from heat_fixes.fixes.groups.keep_group_ports import failed_members

    top = group(bench, server=SERVER)
    for path in ("group/0", f"group/0/{failed}"):
        resource = bench.find(top, path)
        resource.action, resource.status = "UPDATE", "FAILED"
        resource.store()
    members = [{"resource_name": "0", "resource_status": "FAILED", "creation_time": ""}]
    inspector = mock.Mock(_member_data=None, _identity={"stack_name": "group", "stack_id": top["group"].resource_id})
    counted = failed_members.count_healthy_members(lambda _: members, inspector)
    assert {each["resource_name"] for each in counted if each["resource_status"] == "COMPLETE"} == sound
    assert bench.scan(top)["group/0/port"] == ("keep_group_ports", finding)


def test_the_broken_go_first_in_heats_order_then_the_added_then_the_old(bench, monkeypatch):
    from heat_fixes.fixes.groups.keep_group_ports import failed_members

    # Only a race decides which members a failed scaling reaches.
    monkeypatch.setattr(failed_members, "only_hit_by_port_bug", lambda _: {"spared"})
    monkeypatch.setattr(failed_members.database, "added_by_last_update", lambda _: {"cut short", "added"})
    heats_order = {"FAILED": ["spared", "broken", "cut short"], "COMPLETE": ["untouched", "added"]}
    members = [
        {"resource_name": name, "resource_status": status} for status, names in heats_order.items() for name in names
    ]
    stack_id = group(bench)["group"].resource_id
    inspector = mock.Mock(_member_data=None, _context=bench.context, _identity={"stack_id": stack_id})
    counted = failed_members.count_healthy_members(lambda _: members, inspector)
    assert [each["resource_name"] for each in counted] == ["broken", "cut short", "added", "spared", "untouched"]


def test_a_neutron_without_routers_lets_a_port_be_replaced(bench):
    from neutronclient.common import exceptions

    in_neutron(bench)
    bench.neutron.list_floatingips.side_effect = exceptions.NotFound()
    bench.in_update(bench.find(group(bench), "group/0/port")).prepare_for_replace()
    assert bench.neutron.update_port.call_args[0][1] == {"port": {"fixed_ips": []}}
