# SPDX-License-Identifier: Apache-2.0
"""Write a history from a seed."""

import random
from operator import methodcaller as part

from tests.histories import endings, hazards, obstacles, releases, resource_types as rt, stacks
from tests.histories.changes import Changes
from tests.histories.expansion import expand
from tests.histories.history import INNER, TOP, edited
from tests.histories.parts import Parts

ANY_PART = {
    part("resize"): 4,
    part("signal"): 3,
    part("change_property"): 6,
    part("change_policy"): 1,
    part("change_surroundings"): 2,
    part("change_member_definition"): 1,
    part("change_cidr"): 1,
    part("change_pools"): 1,
    part("switch"): 2,
    part("leave_outside_thing"): 2,
    part("retire_image"): 1,
    part("respell"): 2,
    part("rename"): 4,
    part("retype"): 2,
    part("move_port"): 1,
    part("use_alarm_url"): 1,
    part("add_or_drop_extras"): 3,
    part("depends_on"): 3,
    part("mark_unhealthy"): 3,
    part("converge"): 1,
    part("meddle"): 3,
    part("meddle_and_converge"): 1,
}
# A history goes through the parts of its subject in a random order, one in each step.
OWN_PARTS = {
    "groups": [part("resize"), part("resize"), part("rename_slaac_subnet"), part("rename", *rt.SERVERS, INNER)],
    "servers": [
        part("change_property", rt.SERVER, key="user_data"),
        part("change_property", rt.SERVER, key="flavor"),
        part("retype"),
    ],
    "rules": [part("change_property", rt.FIREWALL, key="rules")] * 2 + [part("change_property", rt.RULE)],
    "volumes": [
        part("change_property", rt.VOLUME, key="size"),
        part("change_property", rt.SERVER, key="user_data"),
        part("switch"),
    ],
    "floating": [part("change_property", rt.ROUTE), part("rename", rt.ASSOCIATION), part("rename", rt.PORT)],
    "scaling": [part("signal"), part("signal"), part("change_member_definition"), part("resize")],
    "balancer": [part("change_property", rt.POOL_MEMBER)] * 2 + [part("rename", rt.PORT, rt.POOL_MEMBER)],
    "pins": [part("rename", rt.PORT), part("rename", *rt.SERVERS, INNER), part("mark_unhealthy")],
    "foreign": [part("switch"), part("repeat_a_hand_made_rule"), part("drop", rt.VOLUME, rt.PORT)],
    "trunk": [part("change_subports"), part("change_subports"), part("rename", rt.TRUNK, rt.PORT)],
}
# Its faults prefer these types.
OWN_TYPES = {"rules": {rt.FIREWALL, rt.RULE}, "floating": {rt.ROUTE, rt.ASSOCIATION}, "balancer": {rt.POOL_MEMBER}}
# The calls that a resource of each type makes Heat send, as (service, part of the path, the methods of its writes).
CALLS = {
    rt.SERVER: [("nova", "/servers", "POST DELETE"), ("neutron", "/ports", "PUT")],
    rt.INSTANCE: [("nova", "/servers", "POST DELETE")],
    rt.NET: [("neutron", "/networks", "POST PUT")],
    rt.SUBNET: [("neutron", "/subnets", "POST DELETE")],
    rt.PORT: [("neutron", "/ports", "POST PUT DELETE")],
    rt.TRUNK: [("neutron", "/trunks", "PUT")],
    rt.ROUTER: [("neutron", "/routers", "PUT")],
    rt.INTERFACE: [("neutron", "/routers", "PUT")],
    rt.ROUTE: [("neutron", "/routers", "PUT")],
    rt.FLOATING_IP: [("neutron", "/floatingips", "POST PUT")],
    rt.ASSOCIATION: [("neutron", "/floatingips", "PUT")],
    rt.FIREWALL: [("neutron", "/security-group", "POST DELETE")],
    rt.RULE: [("neutron", "/security-group-rules", "POST DELETE")],
    rt.VOLUME: [("cinder", "/volumes", "POST")],
    rt.ATTACHMENT: [("nova", "/os-volume_attachments", "POST DELETE")],
    rt.POOL: [("octavia", "/pools", "PUT")],
    rt.POOL_MEMBER: [("octavia", "/members", "POST PUT DELETE")],
}


def generate(seed):
    chance = random.Random(seed)
    subject = stacks.SUBJECTS[(seed - 1) % len(stacks.SUBJECTS)]
    stack = stacks.StackWriter(chance, subject)
    files = stack.files()
    writer = StepWriter(chance, files, subject, stack.names or stack.replaces_ports)
    steps = []
    length = chance.choice([4] * 10 + [5, 5, 6, 8])
    while len(steps) < length:
        steps += writer.steps()
    # It has its own random numbers, so that a new ending leaves each seed's other steps as they are.
    steps += endings.steps_for(random.Random(f"ending {seed}"), subject, writer.files, steps)
    steps += hazards.steps_for(seed, subject, files, steps)
    steps += endings.after_the_hazard(random.Random(f"ending {seed}"), subject, writer.files)
    steps += releases.steps_for(seed, random.Random(f"release {seed}"), subject, writer.files)
    history = {"starts_on_stock": not stack.names and chance.random() < 0.2, "recovers": True}
    if chance.random() < 0.25:  # the delete then meets a stack that has failed
        steps.append(Parts(chance, writer.files).fail())
        history["recovers"] = False
    return {**history, "files": files, "steps": steps}


class StepWriter:
    """`is_beyond_stock` is for a stack with own names or REPLACE_ALWAYS ports, where stock Heat stops early."""

    def __init__(self, chance, files, subject, is_beyond_stock):
        self.chance, self.files, self.subject, self.is_beyond_stock = chance, files, subject, is_beyond_stock
        self.own_parts = []

    def maybe(self, probability):
        return self.chance.random() < probability

    def steps(self):
        """Return a step, and if that is likely to fail, the steps that lead out of the failure."""
        before = self.files
        step = self._sound_step()
        if "signal" in step:
            return [step]
        changes = Changes([expand(before), expand(self.files)], self._marked(step))
        if obstacles.in_template(changes.versions[-1]):
            return self._going_back(step, before)
        if obstacles.on_the_way(changes):
            if not obstacles.on_the_way(Changes([*changes.versions, changes.versions[-1]], changes.given_up)):
                return [step, {"edits": []}]  # only the first try can fail
            if self.subject == "pins" and self.maybe(0.7):
                self._add(step, part("fail"))
            return self._going_back(step, before)
        fault = self._fault(changes) if self.maybe(0.75 if self.subject == "rules" else 0.22) else None
        if fault:
            step["fault"] = fault
            return self._going_back(step, before) if self.maybe(0.5) else [step, {"edits": []}]
        return self._failing(step, before) if self.maybe(0.35 if self.subject == "scaling" else 0.2) else [step]

    def _sound_step(self):
        step = {"edits": []}
        self.own_parts = self.own_parts or self.chance.sample(OWN_PARTS[self.subject], len(OWN_PARTS[self.subject]))
        self._add(step, self.own_parts.pop())
        others = self.chance.choice([0, 1, 1, 1, 2])
        while "signal" not in step and (others > 0 or step == {"edits": []}):
            others -= self._add(step, self.chance.choices(list(ANY_PART), list(ANY_PART.values()))[0])
        return step

    def _add(self, step, make_part):
        """Add a part to a step if it fits there, and return whether it did."""
        new = make_part(Parts(self.chance, self.files))
        if not new or ("signal" in new and step != {"edits": []}):
            return False
        files = edited(self.files, new.get("edits", []))
        if "mark" in new and obstacles.on_the_way(Changes([expand(files)] * 2, self._marked(new)), self._marked(new)):
            return False  # a mark stays, so no template would complete again
        self.files = files
        step.update(new, edits=step["edits"] + new.get("edits", []))
        return True

    def _marked(self, step):
        return [path for path in expand(self.files) if path.split("/")[-1] == step.get("mark")][:1]

    def _fault(self, changes):
        """Aim a fault at the calls of a resource that the step changes."""
        types = {each.type for version in changes.versions for path, each in version.items() if changes.touches(path)}
        types = types & OWN_TYPES.get(self.subject, set()) or types
        targets = [call for type_name in sorted(types) for call in CALLS.get(type_name, ())]
        if not targets:
            return None
        service, path, writes = self.chance.choice(targets)
        if self.maybe(0.3):
            by_id = self.chance.choice(["", "s?/", "s?/"])  # or else a listing too
            return {"kind": "503", "calls": f"^{service} GET .*{path}{by_id}", "nth": self.chance.choice([1, 1, 1, 2])}
        method = self.chance.choice(writes.split())
        # Either Heat leaks what it creates and never gets the ID of. The other stacks show that, on both.
        kinds = ["503"] if method == "POST" and self.is_beyond_stock else ["503", "503", "lost", "killed"]
        return {"kind": self.chance.choice(kinds), "calls": f"^{service} {method} .*{path}"}

    def _failing(self, step, before):
        failure = self.chance.choice([part("fail"), part("fail"), part("fail_a_successor")])
        sound = self.files
        if not self._add(step, failure):
            self._add(step, part("fail"))
        _, place, _ = step["edits"][-1]
        if self.maybe(0.5):
            return self._going_back(step, before)
        self.files = sound
        signals = [{"edits": [], "signal": "up"}] * ("up" in sound[TOP])
        return [step, *signals, {"edits": [["drop", place]]}]

    def _going_back(self, step, before):
        if self.maybe(0.4):
            step["rollback"] = True
        self.files = before
        return [step, {"edits": [], "back": True}] if step["edits"] else [step, {"edits": []}]
