# SPDX-License-Identifier: Apache-2.0
"""The steps that close a history. Each gives a fix the chance to destroy something without its owner's consent."""

import random

from heat_fixes.probes import templates as t
from tests.histories import history, meddling, resource_types as rt, stacks
from tests.histories.endings import find, setting
from tests.histories.history import GUARDS, SURROUNDINGS, SWITCH, TOP, outside, own, references
from tests.histories.obstacles import BEYOND_THE_POOL, FAILING_MONITOR_PORT, NO_SUCH_ZONE

BACK = {"edits": [], "back": True}


def steps_for(seed, subject, first_files, earlier_steps):
    """A subject's seeds take its hazards in turn."""
    if subject not in HAZARDS:
        return []
    *_, (_, files) = history.files_of_each_step({"files": first_files, "steps": earlier_steps})
    choices = HAZARDS[subject]
    hazard = choices[(seed - 1) // len(stacks.SUBJECTS) % len(choices)]
    return hazard(random.Random(f"hazard {seed}"), files)


def _mark(place, value):
    if value is None:
        return ["drop", [*place, "metadata"]]
    return ["set", [*place, "metadata"], {"heat_fixes": {"delete_before_replace": value}}]


def _above(files, place):
    """Return the nested stack or the group that a resource is in, as a list of one or none."""
    return [(TOP, name) for name in files[TOP] if name.startswith(("group", "nested")) and place[0] != TOP]


def _guard(name, **guard):
    return ["set", [SURROUNDINGS, GUARDS], {name: guard}]


def _failure(files):
    return ["set", [TOP, "failure"], t.resource(rt.FAILURE, sorted(files[TOP]), fail=True)]


def _with_a_mapped_volume(hazard):
    """Begin a hazard with a step that gives a server a volume, which its successor will need."""

    def steps(chance, files):
        server = find(files, rt.SERVER)
        if server is None:
            return []
        mapping, later = hazard(chance, files, server)
        volume = ["set", [server[0], "scratch-disk"], t.resource(rt.VOLUME, name="web-scratch", size=1)]
        mappings = [{"volume_id": own("scratch-disk"), "boot_index": -1, **mapping}]
        image = outside("image:web")  # its first one may have been retired
        edits = [volume, *setting(server, block_device_mapping_v2=mappings, image=image), _mark(server, None)]
        return [{"edits": edits}, *later] if later else []

    return steps


def _refused_successor(server):
    return setting(server, availability_zone=NO_SUCH_ZONE)


@_with_a_mapped_volume
def use_the_mark_once(chance, files, server):
    place = chance.choice([server, *_above(files, server)])
    return {}, [
        {"edits": [_mark(place, True), *setting(server, user_data="data-f")]},
        {"edits": [_mark(place, None)]},
        {"edits": _refused_successor(server), "purge": True},
        BACK,
    ]


@_with_a_mapped_volume
def forbid_below_a_mark(chance, files, server):
    marks = [_mark(server, False), *(_mark(place, True) for place in _above(files, server))]
    return {}, [{"edits": marks + _refused_successor(server), "rollback": chance.random() < 0.4}, BACK]


@_with_a_mapped_volume
def refuse_the_successors_under_a_mark(chance, files, server):
    place = [server, *_above(files, server)][-1]
    count = setting(place, count=2) if files[place[0]][place[1]]["type"] == rt.RESOURCE_GROUP else []
    return {}, [{"edits": [_mark(place, True), *count]}, {"edits": _refused_successor(server)}, BACK]


@_with_a_mapped_volume
def guard_a_marked_server(chance, files, server):
    guard = chance.choice([{"hooks": "pre-delete"}, {"restricted_actions": "replace"}])
    edits = [_mark(server, True), _guard(server[1], **guard), *setting(server, user_data="data-f")]
    return {}, [{"edits": edits}, BACK]


@_with_a_mapped_volume
def replace_a_server_that_would_take_its_volume(chance, files, server):
    edits = [_mark(server, True), *setting(server, user_data="data-f")]
    return {"delete_on_termination": True}, [{"edits": edits}, BACK]


@_with_a_mapped_volume
def fail_the_check_of_a_server(chance, files, server):
    if references(files, "desired_capacity"):  # a scaling group drops each member that fails a check
        return {}, []
    return {}, [{"edits": [], "check": "^nova GET .*/servers/"}, {"edits": [_mark(server, True)]}]


def drop_the_attachment_of_a_server_at_rest(chance, files):
    server, attachment = find(files, rt.SERVER), find(files, rt.ATTACHMENT)
    verb = chance.choice(["shelve", "shelve", "suspend", "lock"])
    return [
        {"edits": [["set", [SURROUNDINGS, SWITCH], True]]},
        {"edits": [["drop", list(attachment)]], "meddle": [verb, server[1]]},
        {"edits": [], "meddle": [meddling.UNDOING[verb], server[1]]},
    ]


def grow_a_volume_beyond_its_pool(chance, files):
    return [{"edits": setting(find(files, rt.VOLUME), size=BEYOND_THE_POOL)}, BACK]


def roll_back_the_dropping_of_what_is_retained(chance, files):
    drops = [["drop", [TOP, name]] for name, each in files[TOP].items() if "deletion_policy" in each]
    return [{"edits": [*drops, _failure(files)], "rollback": True}, BACK] if drops else []


def rename_a_pinned_port_below_a_mark(chance, files):
    port, server = find(files, rt.PORT), find(files, rt.SERVER)
    if port is None:
        return []
    marks = [_mark(place, False) for place in (port, server) if place]
    marks += [_mark(place, True) for place in _above(files, port)]
    failure = _refused_successor(server) if server else [_failure(files)]
    return [{"edits": [*marks, ["rename", list(port), "port-two"], *failure]}, BACK]


def fail_a_pool_member_after_the_reply(chance, files):
    edits = setting(find(files, rt.POOL_MEMBER), monitor_port=FAILING_MONITOR_PORT)
    return [{"edits": edits, "rollback": chance.random() < 0.3}, BACK]


def replace_a_listener_whose_pool_may_not_follow(chance, files):
    listener, pool = find(files, rt.LISTENER), find(files, rt.POOL)
    edits = [_mark(listener, True), _guard(pool[1], restricted_actions="replace"), *setting(listener, protocol="TCP")]
    return [{"edits": edits}, BACK]


def refuse_one_of_many_rules(chance, files):
    firewall, many = find(files, rt.FIREWALL), [stacks.tcp(port) for port in range(1000, 1080)]
    refused = setting(firewall, rules=[*many[1:], stacks.tcp(90, 80)])
    return [{"edits": setting(firewall, rules=many)}, {"edits": refused}, {"edits": []}, BACK]


def enable_a_trunk_and_add_a_subport(chance, files):
    trunk = find(files, rt.TRUNK)
    (port,) = [name for name in files[trunk[0]] if name.startswith("subport")]
    return [
        {"edits": setting(trunk, sub_ports=[])},
        {"edits": setting(trunk, admin_state_up=False)},
        {"edits": setting(trunk, admin_state_up=True, sub_ports=stacks.sub_ports(port, 30))},
    ]


def describe_a_trunk_in_an_outage(chance, files):
    fault = {"kind": chance.choice(["503", "lost"]), "calls": "^neutron PUT .*/trunks"}
    return [{"edits": setting(find(files, rt.TRUNK), description="uplink"), "fault": fault}, BACK]


def roll_back_from_a_capacity_of_zero(chance, files):
    """The ending has left the group empty."""
    group = find(files, rt.SCALING_GROUP)
    if group is None or "up" not in files[TOP]:
        return []
    return [
        {"edits": [], "signal": "up"},
        {"edits": [*setting(group, desired_capacity=1), _failure(files)], "rollback": True},
    ]


def _replace_a_server_without_room(kind):
    def steps(chance, files):
        server = find(files, rt.SERVER)
        edits = server and setting(server, user_data="data-g", image=outside("image:web"))
        return [{"edits": edits, "quota": kind}, BACK] if edits else []

    return steps


def exchange_a_rule_without_room(chance, files):
    firewall = find(files, rt.FIREWALL)
    before, after = (setting(firewall, rules=[stacks.tcp(22), stacks.tcp(port, protocol="TCP")]) for port in (81, 82))
    return [{"edits": before}, {"edits": after, "quota": "rule"}]


def abandon_and_adopt(chance, files):
    if any(node["type"] in rt.SCALING for _, node in references(files, "type")):
        return []  # Heat gives such a group's members new names, and then finds no data for them
    server = find(files, rt.SERVER)
    edits = setting(server, user_data="data-h", image=outside("image:web")) if server else []
    return [{"edits": [], "adopt": True}, {"edits": edits}]


HAZARDS = {
    "servers": [
        use_the_mark_once,
        forbid_below_a_mark,
        guard_a_marked_server,
        refuse_the_successors_under_a_mark,
        fail_the_check_of_a_server,
    ],
    "volumes": [
        drop_the_attachment_of_a_server_at_rest,
        replace_a_server_that_would_take_its_volume,
        grow_a_volume_beyond_its_pool,
        refuse_the_successors_under_a_mark,
        use_the_mark_once,
    ],
    "balancer": [fail_a_pool_member_after_the_reply, replace_a_listener_whose_pool_may_not_follow],
    "pins": [
        rename_a_pinned_port_below_a_mark,
        _replace_a_server_without_room("port"),
        rename_a_pinned_port_below_a_mark,
        abandon_and_adopt,
        _replace_a_server_without_room("server"),
    ],
    "groups": [_replace_a_server_without_room("server"), _replace_a_server_without_room("port")],
    "scaling": [roll_back_from_a_capacity_of_zero],
    "foreign": [roll_back_the_dropping_of_what_is_retained],
    "rules": [exchange_a_rule_without_room, abandon_and_adopt, refuse_one_of_many_rules],
    "trunk": [enable_a_trunk_and_add_a_subport, describe_a_trunk_in_an_outage],
}
