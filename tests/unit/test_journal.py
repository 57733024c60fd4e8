# SPDX-License-Identifier: Apache-2.0
"""The journal's entries, and the notes of earlier releases that become entries."""

import json

import pytest

from heat_fixes.probes import templates as t

PORT = {"id": "port", "fixed_ips": []}
RULE = {"direction": "ingress", "protocol": "tcp"}
# For each key that release 1.1.0 or 1.2.0 wrote: its value, and the subject and the entries that it becomes.
NOTES = {
    "attempted_attachments": ([["server", "volume"]], "ATTACHMENTS", [(["server", "volume"], None)]),
    "attempted_capacity": ([2], "CAPACITY", []),
    "attempted_creation": ([["a port", "id", None, None, None]], "FREE_PINS", [(["a port", "id", *[None] * 3], None)]),
    "attempted_detach": (["server"], "DETACHED_PORT", [("server", None)]),
    "attempted_freed_ports": ([PORT], "FREED_PORTS", [("port", PORT)]),
    "attempted_links": ([["ip", "port", None]], "LINKS", [(["ip", "port", None], None)]),
    "attempted_networks": (
        [{"networks": [{"network": "b"}], "had": ["one"]}, {"networks": None, "had": []}],
        "NETWORKS",
        [([{"network": "b"}], ["one"]), (None, [])],
    ),
    "attempted_pool_requests": ([{"weight": 1}], "DELETED", [({"weight": 1}, None)]),
    "attempted_properties": ([["name"], ["name", "size"]], "PROPERTIES", [("name", None), ("size", None)]),
    "attempted_routes": ([["router", {"nexthop": "a"}]], "ROUTES", [(["router", {"nexthop": "a"}], None)]),
    "attempted_rules": ([[RULE, {"direction": "egress", "ethertype": "IPv4"}]], "RULES", [(RULE, None)]),
    "attempted_subports": ([["one", "other"], []], "SUBPORTS", [("one", None), ("other", None)]),
    "attempted_volume_servers": ([["server", "/dev/vdb"]], "DETACHED_VOLUME", [("server", ["/dev/vdb", []])]),
    "deleted_first": (True, "DELETED", [(None, None)]),
    "lent_port": (
        {"port": PORT, "floating_ips": {}, "successor": ["stack", "new"]},
        "PORTS",
        [("port", {**PORT, "floating_ips": {}, "successor": ["stack", "new"]})],
    ),
    "waits_for": (17, "AWAITED", []),
}


@pytest.fixture
def owner(bench):
    return bench.create(t.hot(value=t.resource("OS::Heat::Value", value="")))["value"]


def test_only_the_first_entry_for_an_item_counts(owner):
    from heat_fixes.heatlib import journal

    for item, had in [("b", 1), ("a", None), ("b", 2), ("a", 3)]:
        journal.PROPERTIES.record(owner, item, had)
    assert journal.PROPERTIES.of(owner) == [("b", 1), ("a", None)] and len(owner.data()) == 2


@pytest.mark.parametrize("key", NOTES)
def test_an_old_note_becomes_entries(bench, owner, key):
    from heat_fixes.heatlib import journal

    note, name, entries = NOTES[key]
    subject = getattr(journal, name)
    owner.data_set(f"heat_fixes_{key}", json.dumps(note), redact=key.startswith("attempted"))
    (found,) = subject.owners(bench.context, owner.root_stack_id)
    assert subject.of(found) == entries and all(each.startswith(journal.PREFIX) for each in found.data())


@pytest.mark.parametrize("action, is_cleared", [("UPDATE", True), ("ROLLBACK", True), ("CHECK", False)])
def test_the_entries_go_when_the_top_stack_completes(bench, owner, action, is_cleared):
    from heat_fixes.heatlib import journal

    journal.TOOK_OVER.record(owner)
    owner.stack.state_set(action, "COMPLETE", "")
    assert any(journal.TOOK_OVER.owners(bench.context, owner.root_stack_id)) is not is_cleared


def test_a_fix_clears_only_its_own_entries(bench):
    from heat_fixes.heatlib import failures, journal

    @failures.repairs(journal.ROUTES)
    class Repaired(failures.Repairable):
        properties_schema = {}

    stack = bench.create(t.hot(none=t.resource("OS::Heat::None")))
    resource = Repaired("none", stack["none"].t, stack)
    resource.id = stack["none"].id
    journal.ROUTES.record(resource, "own")
    journal.PORTS.record(resource, "another fix's")
    resource._update_stored_properties()
    assert (journal.ROUTES.items(resource), journal.PORTS.items(resource)) == ([], ["another fix's"])
