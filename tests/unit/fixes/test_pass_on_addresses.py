# SPDX-License-Identifier: Apache-2.0
"""From whom a new port takes its address, and when that goes back."""

from unittest import mock

import pytest

from heat_fixes.probes import templates as t

FIXED_IP = {"subnet_id": "subnet", "ip_address": "10.0.0.5"}
PORT = t.neutron("Port", network="network", fixed_ips=[{"ip_address": "10.0.0.5"}])


def succeed(bench, old_snippet, new_template):
    """Create `new` while `old` has the address. Return both, and Neutron's port."""
    stack = bench.create(t.hot(old=old_snippet, new=t.neutron("Port", "old", **PORT["properties"])))
    stack.store()
    old, new = stack["old"], stack["new"]
    live = {"id": old.resource_id, "network_id": "network", "device_id": "", "name": "", "fixed_ips": [FIXED_IP]}
    bench.neutron.list_ports.side_effect = lambda **_: {"ports": [live] if live["fixed_ips"] else []}
    bench.neutron.show_port.return_value = {"port": live}
    bench.neutron.list_floatingips.return_value = {"floatingips": []}
    bench.neutron.update_port.side_effect = lambda _, body: live.update(body["port"])
    bench.neutron.create_port.return_value = {"port": {"id": "new"}}
    bench.in_update(new, new_template)
    stack.store()
    new.handle_create()
    return old, new, live


@pytest.mark.parametrize(
    "old, stays, is_taken",
    [(PORT, False, True), (PORT, True, False), ({**PORT, "deletion_policy": "Retain"}, False, False)],
)
def test_an_address_is_taken_only_from_what_is_to_be_deleted(bench, old, stays, is_taken):
    _, _, live = succeed(bench, old, t.hot(new=PORT, **({"old": old} if stays else {})))
    assert live["fixed_ips"] == ([] if is_taken else [FIXED_IP])


@pytest.mark.parametrize("failing, is_back", [("new", True), ("old", False)])
def test_it_goes_back_when_the_successor_fails(bench, failing, is_back):
    from heat.engine import check_resource

    old, new, live = succeed(bench, PORT, t.hot(new=PORT))
    checker = check_resource.CheckResource("engine", None, None, None, {})
    with mock.patch.object(new.stack, "mark_failed") as mark_failed:
        checker._handle_resource_failure(bench.context, True, {"old": old, "new": new}[failing].id, new.stack, "why")
    assert mark_failed.called and live["fixed_ips"] == ([FIXED_IP] if is_back else [])


@pytest.mark.parametrize("status, is_made_again", [("IN_PROGRESS", False), ("COMPLETE", False), ("FAILED", True)])
def test_a_port_that_heat_deletes_is_not_made_again(bench, status, is_made_again):
    from heat.engine import check_resource

    old, new, live = succeed(bench, PORT, t.hot(new=PORT))
    old.state_set(old.DELETE, status)
    bench.neutron.show_port.return_value = None
    bench.neutron.create_port.reset_mock()
    bench.neutron.create_port.return_value = {"port": {**live, "id": "again", "mac_address": None}}
    checker = check_resource.CheckResource("engine", None, None, None, {})
    with mock.patch.object(new.stack, "mark_failed"):
        checker._handle_resource_failure(bench.context, True, new.id, new.stack, "why")
    assert bench.neutron.create_port.called == is_made_again
