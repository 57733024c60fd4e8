# SPDX-License-Identifier: Apache-2.0
"""From whom a new port takes its address, and when that goes back."""

import json
from unittest import mock

import pytest

from heat_fixes.probes import templates as t

FIXED_IP = {"subnet_id": "subnet", "ip_address": "10.0.0.5"}
PORT = t.neutron("Port", network="network", fixed_ips=[{"ip_address": "10.0.0.5"}])
MARKED = {**PORT, "metadata": {"heat_fixes": {"delete_before_replace": True}}}


def succeed(bench, old_snippet, new_template, old_state=("CREATE", "COMPLETE")):
    """Create `new` while `old` has the address. Return both, and Neutron's port."""
    stack = bench.create(t.hot(old=old_snippet, new=t.neutron("Port", "old", **PORT["properties"])))
    stack.store()
    old, new = stack["old"], stack["new"]
    live = {"id": old.resource_id, "network_id": "network", "device_id": "", "name": "", "fixed_ips": [FIXED_IP]}
    live.update(mac_address="02:00:00:00:00:01", device_owner="")
    old.state_set(*old_state)
    bench.neutron.list_ports.side_effect = lambda **_: {"ports": [live] if live["fixed_ips"] else []}
    bench.neutron.show_port.return_value = {"port": live}
    bench.neutron.list_floatingips.return_value = {"floatingips": []}
    bench.neutron.update_port.side_effect = lambda _, body: live.update(body["port"])
    bench.neutron.create_port.return_value = {"port": {"id": "new"}}
    bench.in_update(new, new_template)
    stack.store()
    next(new.action_handler_task(new.CREATE))
    return old, new, live


@pytest.mark.parametrize(
    "old, stays, is_taken",
    [(PORT, False, True), (PORT, True, False), ({**PORT, "deletion_policy": "Retain"}, False, False)],
)
def test_an_address_is_taken_only_from_what_is_to_be_deleted(bench, old, stays, is_taken):
    _, _, live = succeed(bench, old, t.hot(new=MARKED, **({"old": old} if stays else {})))
    assert live["fixed_ips"] == ([] if is_taken else [FIXED_IP])


@pytest.mark.parametrize("failing, is_back", [("new", True), ("old", False)])
def test_it_goes_back_when_the_successor_fails(bench, failing, is_back):
    from heat.engine import check_resource

    old, new, live = succeed(bench, PORT, t.hot(new=MARKED))
    checker = check_resource.CheckResource("engine", None, None, None, {})
    with mock.patch.object(new.stack, "mark_failed") as mark_failed:
        checker._handle_resource_failure(bench.context, True, {"old": old, "new": new}[failing].id, new.stack, "why")
    assert mark_failed.called and live["fixed_ips"] == ([FIXED_IP] if is_back else [])


@pytest.mark.parametrize("status, is_made_again", [("IN_PROGRESS", False), ("COMPLETE", False), ("FAILED", True)])
def test_a_port_that_heat_deletes_is_not_made_again(bench, status, is_made_again):
    from heat.engine import check_resource

    old, new, live = succeed(bench, PORT, t.hot(new=MARKED))
    old.state_set(old.DELETE, status)
    bench.neutron.show_port.side_effect = [None, {"port": live}]
    bench.neutron.create_port.reset_mock()
    bench.neutron.create_port.return_value = {"port": {**live, "id": "again", "mac_address": None}}
    checker = check_resource.CheckResource("engine", None, None, None, {})
    with mock.patch.object(new.stack, "mark_failed"):
        checker._handle_resource_failure(bench.context, True, new.id, new.stack, "why")
    assert bench.neutron.create_port.called == is_made_again


@pytest.mark.parametrize(
    "state, is_taken",
    [
        ("CREATE_COMPLETE", False),
        ("DELETE_FAILED", False),
        ("UPDATE_FAILED", False),
        ("CHECK_FAILED", False),
        ("CREATE_FAILED", True),
    ],
)
def test_without_the_mark_an_address_is_taken_only_from_what_has_failed_its_creation(bench, state, is_taken):
    _, _, live = succeed(bench, PORT, t.hot(new=PORT), state.split("_"))
    assert live["fixed_ips"] == ([] if is_taken else [FIXED_IP])


def test_a_record_of_release_1_1_0_is_given_back_and_stays_until_then(bench):
    from neutronclient.common import exceptions

    old = bench.in_update(bench.create(t.hot(old=PORT))["old"])
    live = {"id": old.resource_id, "network_id": "network", "device_id": "", "name": "", "mac_address": "m"}
    record = {"port": {**live, "fixed_ips": [FIXED_IP]}, "floating_ips": {}, "successor": ["stack", "new"]}
    old.data_set("heat_fixes_lent_" + old.resource_id, json.dumps(record))
    bench.neutron.show_port.return_value = {"port": {**live, "fixed_ips": []}}
    bench.neutron.list_ports.return_value = {"ports": []}
    bench.neutron.update_port.side_effect = [exceptions.ServiceUnavailable(), None]
    with pytest.raises(exceptions.ServiceUnavailable):
        old.handle_update(old.t, None, {})
    assert bench.needs_update(old)
    old.handle_update(old.t, None, {})
    bench.neutron.update_port.assert_called_with(old.resource_id, {"port": {"fixed_ips": [FIXED_IP]}})
    assert old.data() == {}


def test_scan_lists_a_pinned_address_without_the_mark(bench):
    stack = bench.create(t.hot(pinned=PORT, marked=MARKED, loose=t.neutron("Port", network="network")))
    assert bench.scan(stack) == {"pinned": ("pass_on_addresses", "differs")}
