# SPDX-License-Identifier: Apache-2.0
"""The last steps of a history, which go further into its subject."""

from heat_fixes.probes import templates as t
from tests.histories import resource_types as rt, stacks
from tests.histories.history import MEMBER, TOP, outside, own, references
from tests.histories.outside import SUBNETS


def steps_for(chance, subject, files, earlier_steps):
    # A check would replace what somebody has meddled with, and a scaling group drops each member that fails one.
    may_check = not any("meddle" in step for step in earlier_steps) and not references(files, "desired_capacity")
    choices = [each for each in ENDINGS.get(subject, ()) if may_check or each is not check_in_an_outage]
    return chance.choice(choices)(chance, files) if choices else []


def after_the_hazard(chance, subject, files):
    return chance.choice(AFTER_THE_HAZARD[subject])(chance, files) if subject in AFTER_THE_HAZARD else []


def find(files, type_name):
    """Return the file and the name of the first resource of a type."""
    places = [(file, name) for file in (TOP, MEMBER) for name in files.get(file, ())]
    return next(((file, name) for file, name in places if files[file][name]["type"] == type_name), None)


def setting(place, **properties):
    return [["set", [*place, "properties", key], value] for key, value in properties.items()]


def check_in_an_outage(chance, files):
    return [{"edits": [], "check": "^(cinder|octavia) GET"}]


def respell_and_protect_the_volume(chance, files):
    return [{"edits": setting(find(files, rt.VOLUME), availability_zone="nova", read_only=True, size=3)}]


def mark_the_attachment_or_the_interface(chance, files):
    place = find(files, rt.ATTACHMENT) or find(files, rt.INTERFACE)
    return [{"edits": [], "mark": place[1]}] if place else []


def replace_a_server_that_maps_a_volume(chance, files):
    server = find(files, rt.SERVER)
    if server is None:
        return []
    mapping = setting(server, block_device_mapping_v2=[{"volume_id": own("disk"), "boot_index": -1}])
    disk = ["set", [server[0], "disk"], t.resource(rt.VOLUME, name="web-disk", size=1)]
    return [{"edits": [disk, *mapping]}, *_with_or_without_consent(chance, server, setting(server, user_data="data-e"))]


def replace_the_listener(chance, files):
    listener = find(files, rt.LISTENER)
    return _with_or_without_consent(chance, listener, [["rename", list(listener), "front"]])


def drop_session_persistence(chance, files):
    pool = find(files, rt.POOL)
    sticky = setting(pool, session_persistence={"type": "SOURCE_IP"})
    return [{"edits": sticky}, {"edits": [["drop", [*pool, "properties", "session_persistence"]]]}]


def scale_to_zero(chance, files):
    group = find(files, rt.SCALING_GROUP)
    return [{"edits": setting(group, min_size=0, desired_capacity=0)}] if group else []


def mark_the_interface_and_rename_the_association(chance, files):
    """Heat deletes the old association last if something refers to it."""
    marking, link = mark_the_attachment_or_the_interface(chance, files), find(files, rt.ASSOCIATION)
    if link is None or "condition" in files[link[0]][link[1]]:
        return marking
    user = ["set", [link[0], "reader"], t.resource("OS::Heat::Value", value=own(link[1]))]
    return [*marking, {"edits": [user]}, {"edits": [["rename", list(link), "tie"]]}]


def converge_and_fail_to_move_a_subport(chance, files):
    """Heat removes a subport in order to add it with its new tag."""
    trunk = find(files, rt.TRUNK)
    (port,) = [name for name in files[trunk[0]] if name.startswith("subport")]
    fault = {"kind": "503", "calls": "^neutron PUT .*/add_subports"}
    return [
        {"edits": setting(trunk, sub_ports=stacks.sub_ports(port, 40)), "converge": True},
        {"edits": setting(trunk, sub_ports=stacks.sub_ports(port, 41)), "fault": fault},
        {"edits": [], "back": True},
    ]


def roll_back_the_dropping_of_a_rule(chance, files):
    rule = find(files, rt.RULE)
    if rule is None:
        return []
    failure = t.resource(rt.FAILURE, sorted(files[TOP].keys() - {rule[1]}), fail=True)
    edits = [["drop", list(rule)], ["set", [TOP, "failure"], failure]]
    return [{"edits": edits, "rollback": True}, {"edits": [], "back": True}]


def _with_or_without_consent(chance, place, edits):
    back = {"edits": [], "back": True}
    if chance.random() < 0.3:
        return [{"edits": edits}, back]
    return [{"edits": [["set", [*place, "metadata"], stacks.CONSENT], *edits]}]


def _guest(networks):
    guest = t.resource(rt.SERVER, image=outside("image:web"), flavor=stacks.FLAVOR, networks=networks)
    return ["set", [TOP, "guest"], guest]


def _outside_subnet(files):
    """Return the first subnet of the outside network that the stack uses."""
    labels = [node["outside"] for _, node in references(files, "outside")]
    return next(label for label, subnet in SUBNETS.items() if subnet["network"] in labels)


def change_a_pinned_entry(chance, files):
    subnet = _outside_subnet(files)
    entry = {"subnet": outside(subnet), "fixed_ip": stacks.HIGH_ADDRESSES[SUBNETS[subnet]["ip_version"]]}
    return [{"edits": [_guest([entry])]}, {"edits": [_guest([{**entry, "tag": "uplink"}])]}]


def shrink_a_group_of_ports(chance, files):
    """The group deletes a port before the server that has it is updated."""
    port = {"type": rt.PORT, "properties": {"network": outside(SUBNETS[_outside_subnet(files)]["network"])}}

    def step(count):
        group = t.resource(rt.RESOURCE_GROUP, count=count, resource_def=port)
        entries = [{"port": {"get_attr": ["ports", "refs", number]}} for number in range(count)]
        return {"edits": [["set", [TOP, "ports"], group], _guest(entries)]}

    return [step(2), step(1)]


ENDINGS = {
    "volumes": [
        check_in_an_outage,
        mark_the_attachment_or_the_interface,
        replace_a_server_that_maps_a_volume,
        replace_a_server_that_maps_a_volume,
        respell_and_protect_the_volume,
    ],
    "balancer": [check_in_an_outage, drop_session_persistence, replace_the_listener, replace_the_listener],
    "scaling": [scale_to_zero],
    "floating": [mark_the_interface_and_rename_the_association],
    "trunk": [converge_and_fail_to_move_a_subport],
    "rules": [roll_back_the_dropping_of_a_rule],
}
# Stock Heat does not get past these. So they follow a history's hazard, for which it must be able to confirm a waiver.
AFTER_THE_HAZARD = {"foreign": [change_a_pinned_entry, shrink_a_group_of_ports]}
