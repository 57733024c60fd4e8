# SPDX-License-Identifier: Apache-2.0
"""The parts that a step is made of."""

from heat_fixes.probes import templates as t
from tests.histories import resource_types as rt, stacks
from tests.histories.history import INNER, MEMBER, SURROUNDINGS, SWITCH, TOP, edited, outside, own, references
from tests.histories.obstacles import NO_SUCH_ZONE
from tests.histories.outside import FLAVORS, RULE
from tests.histories.stacks import tcp

USER_DATA = ["data-a", "data-b", {"if": ["switched", "data-c", "data-d"]}]
SOURCE = {"remote_ip_prefix": "192.0.2.0/24"}
# For each type, properties and the values that they take in turn.
CHOICES = {
    rt.NET: {"name": ["web-net", "web-net2"]},
    rt.ROUTER: {"name": ["web-router", "web-rout"]},
    rt.ROUTE: {"destination": ["203.0.113.0/25", "203.0.113.128/25"]},
    rt.FIREWALL: {
        "name": ["web-firewall", "web-fire"],
        "rules": [[tcp(22), tcp(8000, 8080)], [tcp(8000, 8080)], [tcp(22, **SOURCE), tcp(8000, 8090)], [tcp(443)]],
    },
    rt.RULE: {"port_range_max": [25, 26]},
    rt.PORT: {"name": ["web-port", "web-port2"]},
    rt.SERVER: {"user_data": USER_DATA, "name": ["web-web1", "web-web2"], "flavor": list(map(outside, FLAVORS))},
    rt.INSTANCE: {"UserData": USER_DATA},
    rt.LAUNCH: {"UserData": USER_DATA},
    rt.VOLUME: {"name": ["web-data", "web-data2"], "size": [2]},
    rt.POOL: {"lb_algorithm": ["ROUND_ROBIN", "SOURCE_IP"]},
    rt.POOL_MEMBER: {"weight": [1, 5], "protocol_port": [80, 8080], "monitor_port": [8001, 8002]},
}
MEDDLING = {
    rt.PORT: ["delete", "rename", "detach", "strip", "regroup"],
    rt.SERVER: ["delete", "rename", "suspend", "stop", "break"],
    rt.INSTANCE: ["suspend", "break"],
    rt.NET: ["rename"],
    rt.FLOATING_IP: ["delete"],
}
# The resources that steps add. Another value could make one of them repeat its neighbour.
EXTRAS = ("ping", "detour", "repeated")
# The properties that take an ID and no name.
ONLY_IDS = {"flavor", "InstanceType", "port_id", "router_id", "VPCZoneIdentifier", "NetworkInterfaces", "external_id"}
ONLY_IDS |= {"reserved", "floating_ip", "floatingip_id", "instance_uuid", "volume_id", "auto_scaling_group_id", "pool"}
# What ports and servers need first, although no reference need say so.
UNDERLYING = (rt.SUBNET, rt.INTERFACE, rt.ROUTER, rt.TRUNK, rt.NET, rt.FIREWALL)


class Parts:
    """Each public method returns a part of a step for these files, or None if the stack has no place for it."""

    def __init__(self, chance, files):
        self.chance, self.files = chance, files

    def _pick(self, options):
        return self.chance.choice(options) if options else None

    def _resources(self, *types):
        """Return (file, name, snippet) for each resource of the given types, or of any, that the stack manages."""
        in_use = {snippet["type"] for file in (TOP, MEMBER) for snippet in self.files.get(file, {}).values()}
        found = []
        for file, resources in self.files.items():
            if file != SURROUNDINGS and (file != INNER or INNER in in_use):
                found += [(file, name, each) for name, each in resources.items() if not types or each["type"] in types]
        return [each for each in found if "external_id" not in each[2]]

    def _set(self, path, *values):
        """Return an edit that gives a place another of the values than it has."""
        changes = [["set", list(path), value] for value in values]
        change = self._pick([each for each in changes if edited(self.files, [each]) != self.files])
        return change and {"edits": [change]}

    def _is_referred_to(self, file, name):
        referred = [node["own"] for _, node in references(self.files[file], "own")]
        return name in referred + [node["get_attr"][0] for _, node in references(self.files[file], "get_attr")]

    def _pins(self):
        return any(references(self.files, key) for key in ("ip_address", "fixed_ip", "mac_address"))

    def resize(self):
        found = self._pick([each for each in self._resources(rt.CHAIN, *rt.SIZES) if each[0] == TOP])
        if not found or self._pins():
            return None
        _, name, group = found
        if group["type"] == rt.CHAIN:
            member = group["properties"]["resources"][0]
            return self._set([TOP, name, "properties", "resources"], [member], [member] * 2)
        return self._set([TOP, name, "properties", rt.SIZES[group["type"]]], 1, 2)

    def signal(self):
        return {"signal": self._pick(["up", "up", "down"])} if {"up", "down"} <= self.files[TOP].keys() else None

    def change_property(self, *types, key=None):
        found = self._pick([each for each in self._resources(*types or CHOICES) if not each[1].startswith(EXTRAS)])
        if found:
            file, name, snippet = found
            key = key or self._pick(list(CHOICES[snippet["type"]]))
            return self._set([file, name, "properties", key], *CHOICES[snippet["type"]][key])

    def change_policy(self):
        """Only a group keeps a REPLACE_ALWAYS port, and a trunk or a pinned address stops its replacement."""
        trail = self._pick([trail for trail, _ in references(self.files, "replacement_policy")])
        if trail and self._resources(*rt.SIZES) and not self._resources(rt.TRUNK) and not self._pins():
            return self._set([*trail, "replacement_policy"], "AUTO", "REPLACE_ALWAYS")

    def change_subports(self):
        found = self._pick(self._resources(rt.TRUNK))
        if found:
            file, name, _ = found
            (port,) = [name for name in self.files[file] if name.startswith("subport")]
            choices = [[], stacks.sub_ports(port, 10), stacks.sub_ports(port, 20)]
            return self._set([file, name, "properties", "sub_ports"], *choices)

    def change_surroundings(self):
        return self._set([SURROUNDINGS, self._pick(["motd", "default"])], "a", "b") if MEMBER in self.files else None

    def switch(self):
        has_conditions = references(self.files, "condition") or references(self.files, "if")
        return self._set([SURROUNDINGS, SWITCH], True, False) if has_conditions else None

    def change_member_definition(self):
        trail = self._pick([trail for trail, _ in references(self.files[TOP], "label")])
        return trail and self._set([TOP, *trail, "label"], "a", "b")

    def change_cidr(self):
        found = self._pick(self._resources(rt.SUBNET))
        gives_addresses = self._pins() or self._resources(rt.ROUTE) or references(self.files, "allocation_pools")
        if found and not gives_addresses:
            file, name, snippet = found
            six = snippet["properties"].get("ip_version") == 6
            cidrs = ["fd00:1::/64", "fd00:2::/64"] if six else ["10.1.0.0/24", "10.2.0.0/24"]
            return self._set([file, name, "properties", "cidr"], *cidrs)

    def change_pools(self):
        """They are never dropped, since Heat then leaves the subnet without any, as upstream intends."""
        if "allocation_pools" in self.files[TOP].get("subnet", {}).get("properties", {}):
            return self._set([TOP, "subnet", "properties", "allocation_pools"], *map(stacks.pools, (40, 45)))

    def leave_outside_thing(self):
        """Go from an outside thing to its near namesake, after the first was perhaps renamed or deleted."""
        successors = {"firewall:web-open": ("firewall:web", "rename"), "image:web-2023": ("image:web", "delete")}
        uses = references(self.files, "outside")
        thing = self._pick([node["outside"] for _, node in uses if node["outside"] in successors])
        if thing:
            successor, verb = successors[thing]
            trails = [trail for trail, node in uses if node["outside"] == thing]
            part = {"edits": [["set", list(trail), outside(successor, "name")] for trail in trails]}
            return {**part, "meddle": [verb, thing]} if self.chance.random() < 0.6 else part

    def retire_image(self):
        return {"meddle": ["delete", "image:web-2023"]} if self._resources(rt.SERVER) else None

    def respell(self):
        spellings = [(trail, ["id", "name"]) for trail, _ in references(self.files, "outside")]
        spellings += [(trail, ["resource", "name"]) for trail, _ in references(self.files, "own")]
        found = self._pick([each for each in spellings if not ONLY_IDS & set(each[0][2:])])
        return found and self._set([*found[0], "by"], *found[1])

    def rename(self, *types):
        found = self._pick(self._resources(*types))
        return found and {"edits": [["rename", list(found[:2]), found[1] + "x"]]}

    def rename_slaac_subnet(self):
        return {"edits": [["rename", [TOP, "subnet6"], "subnet6x"]]} if "subnet6" in self.files[TOP] else None

    def drop(self, *types):
        found = self._pick([each for each in self._resources(*types) if not self._is_referred_to(*each[:2])])
        return found and {"edits": [["drop", list(found[:2])]]}

    def _holders(self):
        """Return (file, name, snippet, reference to the port) for each holder of a port that nothing refers to."""
        found = []
        for file, name, snippet in self._resources(*rt.SERVERS, INNER):
            ports = [node for _, node in references(snippet, "own") if node["own"].startswith("port")]
            if ports and not self._is_referred_to(file, name):
                found.append((file, name, snippet, ports[0]))
        return found

    def retype(self):
        found = self._pick(self._holders())
        if found:
            file, name, snippet, port = found
            kind = self._pick([kind for kind in (rt.SERVER, rt.SERVER, rt.INSTANCE, INNER) if kind != snippet["type"]])
            edits = [["set", [INNER], stacks.inner_file()]] if kind == INNER else []
            successor = {**stacks.holder(kind, own(port["own"])), "depends_on": snippet["depends_on"]}
            return {"edits": [*edits, ["set", [file, name], successor]]}

    def move_port(self):
        """Give a server's port to a new server, while the old one still mentions it."""
        found = self._pick([each for each in self._holders() if each[2]["type"] == rt.SERVER])
        if found and not any(name.startswith("heir") for name in self.files[found[0]]):
            file, name, _, port = found
            network = self.files[file][port["own"]]["properties"]["network"]
            mention = {"port": {"get_attr": [port["own"], "status"]}}
            edits = [["set", [file, "heir"], stacks.holder(rt.SERVER, port)]]
            edits.append(["set", [file, name, "properties", "networks"], [{"network": network}]])
            return {"edits": [*edits, ["set", [file, name, "metadata"], mention]]}

    def use_alarm_url(self):
        alarm = t.resource("OS::Heat::Value", value={"get_attr": ["up", "alarm_url"]})
        return self._set([TOP, "alarm"], alarm) if "up" in self.files[TOP] else None

    def add_or_drop_extras(self):
        top, extras = self.files[TOP], {}
        if "firewall" in top:
            extras["ping"] = t.resource(rt.RULE, security_group=own("firewall"), protocol="icmp")
        if "interface" in top and "router" in top and references(top, "cidr")[0][1]["cidr"] == "10.1.0.0/24":
            route = {"destination": "198.51.100.0/24", "nexthop": "10.1.0.9", "router_id": own("router")}
            extras["detour"] = t.resource(rt.ROUTE, ["interface"], **route)
        if self.chance.random() < 0.15:  # stock Heat fails these
            extras["key"] = t.resource(rt.KEY_PAIR, name="web-key")
            extras["bare"] = t.resource(rt.SERVER, sorted(top), image=outside("image:web"), flavor=stacks.FLAVOR)
        name = self._pick([name for name in extras if name + "x" not in top])
        return name and {"edits": [["drop", [TOP, name]] if name in top else ["set", [TOP, name], extras[name]]]}

    def depends_on(self):
        """Add an edge, drop one or turn one round, where the cloud can follow that order."""
        file = self._pick([file for file in (TOP, TOP, MEMBER) if len(self.files.get(file, ())) > 1])
        if file is None:
            return None
        resources = self.files[file]
        edges = [(name, other) for name, snippet in resources.items() for other in snippet["depends_on"]]
        edits = []
        if edges and self.chance.random() < 0.5:
            other, name = self._pick(edges)
            if resources[other]["type"] in (rt.ROUTE, rt.INSTANCE_GROUP) or other.startswith("bare"):
                return None  # nothing else says what they need
            remaining = [each for each in resources[other]["depends_on"] if each != name]
            edits.append(["set", [file, other, "depends_on"], remaining])
            if name not in resources or resources[name]["type"] in UNDERLYING or self.chance.random() < 0.5:
                return {"edits": edits}
        else:
            name, other = self.chance.sample(sorted(resources), 2)
        if resources[name]["type"] in UNDERLYING and resources[other]["type"] not in UNDERLYING:
            return None
        if "external_id" in resources[name] or name in _requirements(edited(self.files, edits)[file], other):
            return None
        return {"edits": [*edits, ["set", [file, name, "depends_on"], [*resources[name]["depends_on"], other]]]}

    def mark_unhealthy(self, *types):
        """A resource is given by its name, and is the first of that name. "0" is a group's first member."""
        names = [name for _, name, _ in self._resources(*types)]
        name = self._pick(names + ["0"] * 2 * ("group" in names))
        return name and {"mark": name}

    def converge(self):
        return {"converge": True}

    def meddle(self):
        found = self._pick(self._resources(*MEDDLING))
        return found and {"meddle": [self._pick(MEDDLING[found[2]["type"]]), found[1]]}

    def meddle_and_converge(self):
        found = self._pick(self._resources(rt.PORT, rt.NET))
        verb = found and self._pick(["rename", "regroup"] if found[2]["type"] == rt.PORT else ["rename"])
        return found and {"meddle": [verb, found[1]], "converge": True}

    def fail(self):
        others = sorted(self.files[TOP])
        failure = t.resource(
            rt.FAILURE, self.chance.sample(others, self.chance.choice([0, len(others) // 2, len(others)])), fail=True
        )
        return {"edits": [["set", [TOP, "failure"], failure]]}

    def fail_a_successor(self):
        """Nova refuses a zone that does not exist."""
        found = self._pick(self._resources(rt.SERVER))
        return found and self._set([*found[:2], "properties", "availability_zone"], NO_SUCH_ZONE)

    def repeat_a_hand_made_rule(self):
        if "external_id" in self.files[TOP].get("firewall", ()):
            return self._set([TOP, "repeated"], t.resource(rt.RULE, security_group=own("firewall"), **RULE))


def _requirements(resources, name):
    found, waiting = set(), [name]
    while waiting:
        name = waiting.pop()
        if name in resources and name not in found:
            found.add(name)
            waiting += resources[name]["depends_on"]
            waiting += [node["own"] for _, node in references(resources[name], "own")]
            waiting += [node["get_attr"][0] for _, node in references(resources[name], "get_attr")]
    return found
