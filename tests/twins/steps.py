# SPDX-License-Identifier: Apache-2.0
"""Write a history from a seed."""

import random

from heat_fixes.probes import templates as t
from tests.twins import stacks
from tests.twins.history import INNER, MEMBER, SURROUNDINGS, TOP, edited, outside, own, references
from tests.twins.stacks import INSTANCE, PORT, SERVER

SIZES = ("count", "desired_capacity", "Size", "DesiredCapacity")
# For each type, properties and the values that they take in turn.
CHOICES = {
    "OS::Neutron::Net": {"name": ["web-net", "web-net2"]},
    "OS::Neutron::Router": {"name": ["web-router", "web-rout"]},
    "OS::Neutron::SecurityGroup": {
        "name": ["web-firewall", "web-fire"],
        "rules": [[{"protocol": "tcp"}], [{"protocol": "udp"}], [{"protocol": "tcp"}, {"protocol": "udp"}]],
    },
    PORT: {"name": ["web-port", "web-port2"], "replacement_policy": ["AUTO", "REPLACE_ALWAYS"]},
    SERVER: {"user_data": ["a", "b"], "name": ["web-web1", "web-web2"]},
    INSTANCE: {"UserData": ["a", "b"]},
    "AWS::AutoScaling::LaunchConfiguration": {"UserData": ["a", "b"]},
}


def generate(seed):
    chance = random.Random(seed)
    # Stock Heat cannot create a stack that names its own resources, so there they are written as get_resource.
    translated = chance.random() < 0.3
    files = stacks.StackWriter(chance, translated).files()
    writer = StepWriter(chance, files, translated)
    on_stock = not translated and chance.random() < 0.35
    steps = [writer.step() for _ in range(chance.choice([4] * 10 + [5, 5, 6, 7, 8]))]
    if on_stock:
        steps[chance.randrange(3)]["hand_over"] = True
    return {"translated": translated, "starts_on_stock": on_stock, "files": files, "steps": steps}


class StepWriter:
    """Each method that `step` picks returns a part of a step, or None if the stack has no place for it."""

    def __init__(self, chance, files, translated):
        self.chance, self.files, self.translated = chance, files, translated

    def step(self):
        step = {"edits": []}
        failing = "failure" in self.files[TOP]
        if failing and self.chance.random() < 0.7:
            step["edits"].append(["drop", [TOP, "failure"]])
        for trail, _ in references(self.files, "availability_zone"):
            step["edits"].append(["drop", [*trail, "availability_zone"]])
        self.files = edited(self.files, [edit for edit in step["edits"] if "availability_zone" in edit[1]])
        weights = {
            self.resize: 4,
            self.signal: 0 if failing else 5,
            self.change_property: 5,
            self.change_surroundings: 2,
            self.change_member_definition: 1,
            self.change_cidr: 1,
            self.leave_outside_thing: 2,
            self.respell: 2,
            self.rename: 2,
            self.retype: 4,
            self.move_port: 2,
            self.use_alarm_url: 2,
            self.depends_on: 4,
            self.mark_unhealthy: 3,
            self.fail: 0 if failing else 2,
            self.converge: 2,
            self.meddle: 4,
            self.hand_over: 1,
            self.add_or_drop_extras: 3,
            self.change_pools: 1,
            self.retire_image: 1,
            self.fail_a_successor: 0 if failing else 2,
        }
        parts = self.chance.choice([0, 1] if failing else [1, 2, 2, 3, 3])
        while parts:
            part = self.chance.choices(list(weights), list(weights.values()))[0]()
            if part is None or ("signal" in part and step["edits"]) or ("signal" in step and "edits" in part):
                continue
            edits = part.pop("edits", [])
            self.files = edited(self.files, edits)
            step = {**step, **part, "edits": step["edits"] + edits}
            parts -= 1
        self.files = edited(self.files, [edit for edit in step["edits"] if edit == ["drop", [TOP, "failure"]]])
        return step

    def pick(self, options):
        return self.chance.choice(options) if options else None

    def resources(self, *types):
        """Return (file, name, snippet) for each resource of the given types, or of any."""
        in_use = {snippet["type"] for file in (TOP, MEMBER) for snippet in self.files.get(file, {}).values()}
        found = []
        for file, resources in self.files.items():
            if file != SURROUNDINGS and (file != INNER or INNER in in_use):
                found += [(file, name, each) for name, each in resources.items() if not types or each["type"] in types]
        return [each for each in found if each[1] != "failure"]

    def set(self, path, *values):
        """Return an edit that gives a place another of the values than it has."""
        changes = [["set", list(path), value] for value in values]
        change = self.pick([each for each in changes if edited(self.files, [each]) != self.files])
        return change and {"edits": [change]}

    def resize(self):
        group = self.files[TOP].get("group")
        if group and group["type"] == stacks.CHAIN:
            member = group["properties"]["resources"][0]
            return self.set([TOP, "group", "properties", "resources"], [member], [member] * 2)
        size = group and next((key for key in SIZES if key in group["properties"]), None)
        return size and self.set([TOP, "group", "properties", size], 1, 2)

    def signal(self):
        return {"signal": self.pick(["up", "up", "down"])} if "up" in self.files[TOP] else None

    def change_property(self):
        found = self.pick(self.resources(*CHOICES))
        if found:
            file, name, snippet = found
            key, values = self.pick(list(CHOICES[snippet["type"]].items()))
            return self.set([file, name, "properties", key], *values)

    def change_surroundings(self):
        return MEMBER in self.files and self.set([SURROUNDINGS, self.pick(["motd", "default"])], "a", "b") or None

    def change_member_definition(self):
        trail = self.pick([trail for trail, _ in references(self.files[TOP], "label")])
        return trail and self.set([TOP, *trail, "label"], "a", "b")

    def change_cidr(self):
        found = self.pick(self.resources("OS::Neutron::Subnet"))
        if found:
            file, name, snippet = found
            six = snippet["properties"].get("ip_version") == 6
            cidrs = ["fd00:1::/64", "fd00:2::/64"] if six else ["10.1.0.0/24", "10.2.0.0/24"]
            return self.set([file, name, "properties", "cidr"], *cidrs)

    def leave_outside_thing(self):
        """Go from an outside thing to its near namesake, after the first was perhaps renamed or deleted."""
        successors = {"firewall:web-open": ("firewall:web", "rename"), "image:web-2023": ("image:web", "delete")}
        uses = references(self.files, "outside")
        thing = self.pick([node["outside"] for _, node in uses if node["outside"] in successors])
        if thing:
            successor, verb = successors[thing]
            trails = [trail for trail, node in uses if node["outside"] == thing]
            part = {"edits": [["set", list(trail), outside(successor, "name")] for trail in trails]}
            return {**part, "meddle": [verb, thing]} if self.chance.random() < 0.6 else part

    def respell(self):
        spellings = [(trail, node, ["id", "name"]) for trail, node in references(self.files, "outside")]
        spellings += [(trail, node, ["resource", "name"]) for trail, node in references(self.files, "own")]
        only_ids = {"flavor", "InstanceType", "port_id", "router_id", "VPCZoneIdentifier", "NetworkInterfaces"}
        only_ids |= {"reserved", "floating_ip", "floatingip_id"}
        found = self.pick([each for each in spellings if not only_ids & set(each[0])])
        return found and self.set([*found[0], "by"], *found[2])

    def rename(self):
        found = self.pick(self.resources(SERVER, SERVER, INSTANCE, INNER, PORT, "OS::Neutron::SecurityGroup"))
        return found and {"edits": [["rename", list(found[:2]), found[1] + "x"]]}

    def holders(self):
        """Return (file, name, snippet, reference to the port) for each holder of a port beside it."""
        found = []
        for file, name, snippet in self.resources(SERVER, INSTANCE, INNER):
            for _, node in references(snippet, "own")[:1]:
                if self.files[file].get(node["own"], {}).get("type") == PORT:
                    found.append((file, name, snippet, node))
        return found

    def retype(self):
        found = self.pick(self.holders())
        if found:
            file, name, snippet, port = found
            kinds = [kind for kind in (SERVER, SERVER, INSTANCE, INNER) if kind != snippet["type"]]
            kind = self.pick(kinds)
            edits = [["set", [INNER], stacks.inner_file()]] if kind == INNER else []
            return {"edits": [*edits, ["set", [file, name], stacks.holder(kind, own(port["own"]))]]}

    def move_port(self):
        """Give a server's port to a new server, while the old one still mentions it."""
        found = self.pick([each for each in self.holders() if each[2]["type"] == SERVER])
        if found and "heir" not in self.files[found[0]]:
            file, name, _, port = found
            network = self.files[file][port["own"]]["properties"]["network"]
            mention = {"port": {"get_attr": [port["own"], "status"]}}
            edits = [["set", [file, "heir"], stacks.holder(SERVER, port)]]
            edits.append(["set", [file, name, "properties", "networks"], [{"network": network}]])
            return {"edits": [*edits, ["set", [file, name, "metadata"], mention]]}

    def use_alarm_url(self):
        alarm = t.resource("OS::Heat::Value", value={"get_attr": ["up", "alarm_url"]})
        return self.set([TOP, "alarm"], alarm) if "up" in self.files[TOP] else None

    def depends_on(self):
        """Add an edge, drop one or turn one round, where that leaves no cycle in what the template spells out."""
        file = self.pick([file for file in (TOP, TOP, MEMBER) if len(self.files.get(file, ())) > 1])
        if file is None:
            return None
        resources = self.files[file]
        edges = [(name, other) for name, snippet in resources.items() for other in snippet["depends_on"]]
        edits = []
        if edges and self.chance.random() < 0.5:
            other, name = self.pick(edges)
            remaining = [each for each in resources[other]["depends_on"] if each != name]
            edits.append(["set", [file, other, "depends_on"], remaining])
            if name not in resources or self.chance.random() < 0.5:
                return {"edits": edits}
        else:
            name, other = self.chance.sample(sorted(resources), 2)
        if name in _requirements(edited(self.files, edits)[file], other):
            return None
        return {"edits": [*edits, ["set", [file, name, "depends_on"], [*resources[name]["depends_on"], other]]]}

    def mark_unhealthy(self):
        """A resource is given by its name, and is the first of that name. "0" is a group's first member."""
        names = [name for _, name, _ in self.resources()]
        return {"mark": self.pick(names + ["0"] * 2 * ("group" in names))}

    def fail(self):
        others = sorted(self.files[TOP])
        failure = t.resource("OS::Heat::TestResource", self.chance.sample(others, min(2, len(others))), fail=True)
        return {"edits": [["set", [TOP, "failure"], failure]], "rollback": self.chance.random() < 0.35}

    def fail_a_successor(self):
        """Nova refuses a zone that does not exist. The next step drops it again."""
        found = self.pick(self.resources(SERVER))
        part = found and self.set([*found[:2], "properties", "availability_zone"], "nowhere")
        return part and {**part, "rollback": self.chance.random() < 0.5}

    def add_or_drop_extras(self):
        top, extras = self.files[TOP], {}
        if "firewall" in top:
            extras["rule"] = t.neutron("SecurityGroupRule", security_group=own("firewall"), protocol="icmp")
        if "interface" in top:
            route = {"destination": "203.0.113.0/24", "nexthop": "10.1.0.9", "router_id": own("router")}
            extras["route"] = t.neutron("ExtraRoute", ["interface"], **route)
        if self.chance.random() < 0.15:  # stock Heat fails these
            extras["key"] = t.resource("OS::Nova::KeyPair", name="web-key")
            extras["bare"] = t.resource(SERVER, sorted(top), image=outside("image:web"), flavor=stacks.FLAVOR)
        name = self.pick(sorted(extras))
        return name and {"edits": [["drop", [TOP, name]] if name in top else ["set", [TOP, name], extras[name]]]}

    def change_pools(self):
        subnet = self.files[TOP].get("subnet", {}).get("properties", {})
        path = [TOP, "subnet", "properties", "allocation_pools"]
        if "allocation_pools" in subnet:
            return {"edits": [["drop", path]]}
        return (
            self.set(path, [{"start": "10.1.0.2", "end": "10.1.0.40"}]) if subnet.get("cidr") == "10.1.0.0/24" else None
        )

    def retire_image(self):
        return {"meddle": ["delete", "image:web-2023"]} if self.resources(SERVER) else None

    def converge(self):
        # It reaches only the resources that refer to no other, so get_resource cannot stand in for a name.
        return None if self.translated else {"converge": True}

    def hand_over(self):
        return None if self.translated else {"hand_over": True}

    def meddle(self):
        verbs = {
            PORT: ["delete", "rename", "detach", "strip"],
            SERVER: ["delete", "rename", "suspend", "suspend", "stop", "break"],
            INSTANCE: ["suspend", "break"],
            "OS::Neutron::Net": ["rename"],
            "OS::Neutron::FloatingIP": ["delete"],
        }
        found = self.pick(self.resources(*verbs))
        return found and {"meddle": [self.pick(verbs[found[2]["type"]]), found[1]]}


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
