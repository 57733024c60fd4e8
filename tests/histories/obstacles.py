# SPDX-License-Identifier: Apache-2.0
"""Say why a template may fail on a Heat that has no bug. That is a planned failure, and any other is a violation."""

import re
from typing import Collection, NamedTuple

from tests.histories import facts, outside, resource_types as rt
from tests.histories.changes import Changes
from tests.histories.expansion import is_below

MEMBER_NAME = re.compile(r"(?<=/)([a-z0-9]{12}|\d+)(?=/|$)")
NO_SUCH_ZONE, FAILING_MONITOR_PORT, BEYOND_THE_POOL = "nowhere", 2, 200_000
REFUSED_BY_NEUTRON = {"nonsense": 1}
_TAKING = "would have to be (deleted|taken out of service) first"
# How a resource fails that needs what another one has, for each kind of claim.
REFUSALS = {
    "range": "overlaps with",
    "gateway address": "already allocated|already has a port on subnet|overlaps with",
    "route": "already exists|[Dd]uplicate",
    "rule": "already exists",
    "name": "already exists",
    "floating IP's place": "already has a floating IP",
    "trunk's port": "currently in use|already in use by another trunk|is in use by another trunk",
    "volume": "already attached|status must be available",
    "protocol port": f"{_TAKING}|has this resource's place",
    "listener": f"{_TAKING}|has this resource's place",
    "port": "still in use|in use",
    "address": "already allocated|already in use|is in use",
    "mapped volume": f"{_TAKING}|already attached|status must be|status is 'in-use'",
}
# How a resource fails that needs something which somebody has deleted, stopped or cut off.
SPOILT = (
    "NotFound|not be found|not found|Unable to find|No images matching|requires a FixedIP|no fixed IPv4|ResourceInError"
    "|vm_state|is locked|is in (ERROR|SUSPENDED)|Failed to (attach|detach) interface|cannot be found|still in use"
)
NEED_ROOM = {"server": rt.SERVERS, "port": (rt.PORT, *rt.SERVERS), "rule": (rt.RULE,)}
OVER_QUOTA = "Quota exceeded|Maximum number of ports exceeded"


class Obstacle(NamedTuple):
    text: str
    paths: Collection[str]  # the resources that it can fail. Without any, it can fail each.
    reason: str  # a pattern for the reason of such a failure

    def excuses(self, path, reason):
        """A stack fails in the place of its resource if it is refused as a whole, or if a rollback deletes it."""
        failed = MEMBER_NAME.sub("*", path)
        own = [MEMBER_NAME.sub("*", each) for each in self.paths]
        is_its_own = not (own and failed) or any(each == failed or is_below(each, failed) for each in own)
        return is_its_own and bool(re.search(self.reason, reason))


def in_template(wanted):
    """Return the causes for which the cloud refuses a template, whatever came before."""
    reasons = {path: _refusal_of(resource, wanted) for path, resource in wanted.items()}
    return [Obstacle(f"{path} is made to fail", [path], reason) for path, reason in reasons.items() if reason]


def _refusal_of(resource, wanted):
    properties = resource.properties
    if resource.type == rt.FAILURE:
        return "Test Resource failed"
    if resource.type == rt.DEPLOYMENT and properties["input_values"]["code"] != "0":
        return "non-zero status code"
    if resource.type == rt.WAIT_CONDITION:
        return "FAILURE" in str([wanted[each].properties for each in resource.depends_on]) and "the guest said FAILURE"
    if properties.get("value_specs") == REFUSED_BY_NEUTRON:
        return "Unrecognized attribute"
    if properties.get("availability_zone") == NO_SUCH_ZONE:
        return "availability zone is not available"
    if resource.type == rt.RULE and facts.describe_rule(properties) == facts.describe_rule(outside.RULE):
        return "already exists"
    if any(rule["port_range_min"] > rule["port_range_max"] for rule in properties.get("rules", ())):
        return "port_range_min must be <= port_range_max"
    if properties.get("monitor_port") == FAILING_MONITOR_PORT:
        return "Went to status ERROR"
    return "did not extend" if properties.get("size") == BEYOND_THE_POOL else None


def of_a_full_quota(changes, kind):
    """Only a new resource needs room. A security group that exchanges one rule for another does not."""
    newest = changes.versions[-1]
    paths = [path for path in changes.replaced & newest.keys() if newest[path].type in NEED_ROOM.get(kind, ())]
    return [Obstacle(f"the quota of {kind}s is full", paths, OVER_QUOTA)] if paths else []


def on_the_way(changes, marked=(), existing=None, convergence=True):
    """Return the causes for which Heat, which creates before it deletes, cannot get to the newest template.

    :param existing: The paths that have a physical resource. Without it, all that were asked for do.
    :param convergence: The legacy engine passes on no addresses, and a failure there cancels the deletions.
    """
    *earlier, newest = changes.versions
    found = []
    for version in earlier:
        step = Changes([version, newest], changes.given_up)
        for old in sorted(step.replaced & version.keys()):
            # The first try may lose the race with a deletion that starts at once, and the next does not.
            has_gone = convergence and len(earlier) > 1 and old not in newest and _goes_at_once(old, version)
            if not has_gone and (existing is None or old in existing):
                found += _in_the_way(old, step, marked, convergence)
    return found


def _in_the_way(old, step, marked, convergence):
    before, after = step.versions
    if before[old].type in (rt.NET, rt.SUBNET) and _stays_in_use(old, before, step):
        yield Obstacle(f"{old} cannot be deleted while a port stays on it", [old], "[Oo]ne or more ports")
    if old in after and after[old].guard.get("restricted_actions") == "replace":
        yield Obstacle(f"{old} may not be replaced", [old], "replace is restricted")
    for new in sorted(step.replaced & after.keys()):
        if after[new].type == rt.TRUNK and new in before and "port" in step.properties(new):
            paths = [new, before[new].path("port")]
            yield Obstacle(f"{new} cannot change its port", paths, "Update to properties port|get another parent")
        for kind, scope, _ in sorted(_claims(old, before) & _claims(new, after), key=str):
            is_freed = scope in step.replaced and _is_made_anew(kind, scope, after)
            if not is_freed and not (convergence and _is_passed_on(kind, scope, old, new, step, marked)):
                yield Obstacle(f"{new} needs the {kind} that {old} has", [new], REFUSALS[kind])


def by_hand(changes, spoilt, retired, grows=False):
    """Return the causes for which somebody's meddling stops the newest template.

    :param spoilt: The paths of the resources that were deleted, stopped or cut off.
    :param retired: The labels of the outside things that were deleted or renamed.
    :param grows: A signal may add members.
    """
    found = []
    for path, resource in changes.versions[-1].items():
        is_looked_up = resource.type not in rt.SERVERS or grows or path in changes.replaced
        needs_a_retired_one = is_looked_up and resource.type in (rt.PORT, *rt.SERVERS) and retired & {*resource.paths()}
        if needs_a_retired_one or (grows and spoilt & set(resource.paths())):
            found.append(Obstacle(f"{path} needs something that is gone", [path], SPOILT))
    for version in changes.versions:
        for path in spoilt & version.keys():
            users = [name for name, each in version.items() if path in each.paths()]
            around = [path, *users, *version[path].paths()]
            if any(map(changes.touches, around)):
                found.append(Obstacle(f"{path} was meddled with, and the step needs it", around, SPOILT))
    return found


def _claims(path, wanted):
    """Return what only one resource can have at a time, as (kind, the path that it is unique in, value)."""
    resource = wanted[path]
    properties, at = resource.properties, resource.path
    if resource.external:
        return set()
    if resource.type == rt.SUBNET:
        return {("range", at("network"), properties["cidr"])}
    if resource.type == rt.INTERFACE:
        subnet = facts.subnets_in(wanted).get(at("subnet"))
        return {("gateway address", at("subnet"), ""), ("range", at("router"), subnet and subnet.cidr)}
    if resource.type == rt.ROUTE:
        return {("route", at("router_id"), properties["destination"])}
    if resource.type == rt.RULE:
        return {("rule", at("security_group"), facts.describe_rule(properties))}
    if resource.type == rt.KEY_PAIR:
        return {("name", "", properties["name"])}
    if resource.type == rt.FLOATING_IP:
        return {("floating IP's place", port, "") for port in resource.paths("port_id")}
    if resource.type == rt.TRUNK:
        return {("trunk's port", port, "") for port in resource.paths()}
    if resource.type == rt.ATTACHMENT:
        return {("volume", at("volume_id"), "")}
    if resource.type == rt.LISTENER:
        return {("protocol port", at("loadbalancer"), properties["protocol_port"])}
    if resource.type == rt.POOL:
        return {("listener", at("listener"), "")}
    if resource.type in rt.SERVERS:
        ports = [each for each in resource.paths() if each in wanted and wanted[each].type == rt.PORT]
        entries = [entry for entry in properties.get("networks") or () if "fixed_ip" in entry]
        claims = {("port", port, "") for port in ports} | {("address", "", entry["fixed_ip"]) for entry in entries}
        return claims | {("mapped volume", volume, "") for volume in resource.paths("block_device_mapping_v2")}
    if resource.type == rt.PORT:
        pins = [properties.get("mac_address"), *(entry.get("ip_address") for entry in properties.get("fixed_ips", ()))]
        return {("address", at("network"), pin) for pin in pins if pin}
    return set()


def _is_made_anew(kind, scope, wanted):
    """A port with REPLACE_ALWAYS is only perhaps replaced."""
    return scope not in wanted or wanted[scope].type != rt.PORT or kind == "port" or not wanted[scope].is_in_a_group


def _is_passed_on(kind, scope, old, new, step, marked):
    """These are the promises of docs/fixes/pass_on_addresses.md and docs/fixes/keep_group_ports.md."""
    before, after = step.versions
    if kind == "port" and after[scope].properties.get("replacement_policy") == "REPLACE_ALWAYS":
        return True
    if kind in ("mapped volume", "protocol port", "listener"):  # docs/design.md, "Consent" and "The gate"
        mappings = before[old].properties.get("block_device_mapping_v2", ())
        return step.may_delete_first(new) and not any(each.get("delete_on_termination") for each in mappings)
    if kind not in ("address", "port") or (kind == "port" and before[old].type == rt.INSTANCE):
        return False
    above_is_replaced = any(is_below(old, other) for other in step.replaced)
    heat_detaches = old == new and before[old].type == after[new].type == rt.SERVER and not above_is_replaced
    is_marked = any(old == other or is_below(old, other) for other in marked)
    return heat_detaches or is_marked or step.may_delete_first(new)


def _goes_at_once(path, wanted):
    """Heat deletes a dropped resource without delay if nothing depends on it."""
    resource = wanted[path]
    if any(path in each.paths() or path in each.depends_on for each in wanted.values()):
        return False
    if resource.type == rt.SUBNET:
        has_ports_beside_it = any(
            each.type in (rt.PORT, *rt.SERVERS) for name, each in wanted.items() if "/" not in name
        )
        return "ipv6_address_mode" in resource.properties and not has_ports_beside_it
    return resource.type in (rt.RULE, rt.ROUTE, rt.KEY_PAIR)


def _stays_in_use(path, wanted, changes):
    """Return whether a port has an address in a subnet that goes, and nothing in its definition moves it."""
    if "ipv6_address_mode" in wanted[path].properties:
        return False
    users = [name for name, each in wanted.items() if each.type == rt.PORT]
    users += [name for (name, aspect), items in facts.wanted_facts(wanted).items() if _has_own_port(aspect, items)]
    moving = {"fixed_ips", "networks"}
    return any(name not in changes.replaced and not moving & changes.properties(name) for name in users)


def _has_own_port(aspect, items):
    return aspect == "ports" and any(item.text.startswith("its own port") for item in items)
