# SPDX-License-Identifier: Apache-2.0
"""Work out which resources a history's files ask for, at any depth. It uses no code of Heat's or of the fixes'."""

import dataclasses

from tests.histories import resource_types as rt
from tests.histories.history import GUARDS, SURROUNDINGS, SWITCH, TOP, name_given, nodes, references


@dataclasses.dataclass(frozen=True)
class Ref:
    """A resource's path, such as "group/0/port", or an outside thing's label, and how the template spells it."""

    path: str
    spelling: str = dataclasses.field(default="", compare=False)


@dataclasses.dataclass
class Wanted:
    type: str
    properties: dict
    depends_on: list = dataclasses.field(default_factory=list)
    external: str = ""  # the label of what `external_id` gives
    is_retained: bool = False
    consents: bool = False  # the nearest delete_before_replace at or above it is true
    guard: dict = dataclasses.field(default_factory=dict)  # its `hooks` or `restricted_actions`
    batch_size: int = 1  # of a group
    is_in_a_group: bool = False

    def refs(self, *names):
        """Return the references in the given properties, or in all."""
        values = [self.properties.get(name) for name in names or self.properties]
        return [node for _, node in nodes(values) if isinstance(node, Ref)]

    def paths(self, *names):
        return [ref.path for ref in self.refs(*names)]

    def path(self, name):
        return next(iter(self.paths(name)), None)


def numbered_members(path, size):
    return [str(number) for number in range(size)]


def expand(files, members=numbered_members):
    """Return {path: Wanted}. `members` gives the names in a scaling group, which Heat chooses."""
    expansion = _Expansion(files, members)
    expansion.add_file(TOP, "", {}, Wanted("", {}))
    return expansion.wanted


def is_below(path, other):
    return path.startswith(other + "/")


class _Expansion:
    def __init__(self, files, members):
        self.files, self.members, self.wanted = files, members, {}

    def add_file(self, file, prefix, parameters, parent):
        resources = self.files[file]
        for name, snippet in resources.items():
            if not self._holds(snippet.get("condition", True)):
                continue
            mark = snippet.get("metadata", {}).get("heat_fixes", {})
            resource = Wanted(
                snippet["type"],
                self._resolve(snippet["properties"], resources, prefix, parameters),
                depends_on=[prefix + other for other in snippet["depends_on"]],
                external=snippet.get("external_id", {}).get("outside", ""),
                is_retained=snippet.get("deletion_policy") == "Retain",
                consents=mark.get("delete_before_replace", parent.consents),
                guard=self.files[SURROUNDINGS].get(GUARDS, {}).get(name, {}),
                batch_size=max([node["max_batch_size"] for _, node in references(snippet, "max_batch_size")] or [1]),
                is_in_a_group=parent.is_in_a_group,
            )
            self._add(prefix + name, resource, "update_policy" in snippet)

    def _add(self, path, resource, has_update_policy=False):
        self.wanted[path] = resource
        if resource.type in self.files:
            self.add_file(resource.type, path + "/", resource.properties, resource)
        for name, (type_name, properties) in self._members(path, resource, has_update_policy).items():
            is_in_a_group = resource.is_in_a_group or resource.type != rt.CHAIN
            member = Wanted(type_name, properties, consents=resource.consents, is_in_a_group=is_in_a_group)
            self._add(f"{path}/{name}", member)

    def _members(self, path, group, has_update_policy):
        """Return the type and the properties of each member, by its name."""
        properties = group.properties
        if group.type == rt.CHAIN:
            types = properties["resources"]
            return {str(index): (each, properties["resource_properties"]) for index, each in enumerate(types)}
        if group.type not in rt.SIZES:
            return {}
        size = properties[rt.SIZES[group.type]]
        names = self.members(path, size) if group.type in rt.SCALING else numbered_members(path, size)
        definition = properties.get("resource_def") or properties.get("resource")
        if definition:
            return dict.fromkeys(names, (definition["type"], definition["properties"]))
        launch = self.wanted.get(group.path("LaunchConfigurationName"))
        instance = {**(launch.properties if launch else {}), "SubnetId": properties.get("VPCZoneIdentifier")}
        if not has_update_policy:  # then each member stays as it was launched
            instance["UserData"] = instance["InstanceType"] = None
        return dict.fromkeys(names, (rt.INSTANCE, instance))

    def _holds(self, condition):
        if isinstance(condition, dict):
            return not self._holds(condition["not"])
        return self.files[SURROUNDINGS][SWITCH] if condition == "switched" else condition

    def _resolve(self, value, resources, prefix, parameters):
        def ref(name, spelling):
            snippet = resources.get(name, {})
            if not self._holds(snippet.get("condition", True)):
                return None
            return Ref(snippet.get("external_id", {}).get("outside", prefix + name), spelling)

        def resolve(node):
            if isinstance(node, list):
                return [resolve(item) for item in node]
            if not isinstance(node, dict):
                return node
            if "outside" in node:
                return Ref(node["outside"], node["by"])
            if "own" in node:
                return ref(node["own"], name_given(node, resources) or "id")
            if node.get("get_attr", ())[1:2] == ["refs"]:
                group, _, member = node["get_attr"]
                return Ref(f"{prefix}{group}/{member}", "id")
            if "get_attr" in node:
                return ref(node["get_attr"][0], "attribute")
            if "get_param" in node:
                return parameters.get(node["get_param"])
            if "if" in node:
                condition, if_true, if_false = node["if"]
                return resolve(if_true if self._holds(condition) else if_false)
            return {key: resolve(child) for key, child in node.items()}

        return resolve(value)
