# SPDX-License-Identifier: Apache-2.0
"""Predict what get_resource and get_attr will return during an update."""

from __future__ import annotations

import functools
from typing import Any, Callable

from heat.common import exception
from heat.engine import attributes, node_data

from heat_fixes import cloud_errors
from heat_fixes.fixes.engine.true_dry_run import read_only
from heat_fixes.heatlib.classes import Resource, StackDefinition
from heat_fixes.heatlib.templates import references
from heat_fixes.runs import UNKNOWN

REQUIRES = [
    "heat.engine.attributes:select_from_attribute",
    "heat.engine.resource:Resource._resolve_attribute",
    "heat.engine.resources.stack_resource:StackResource.get_output",
    "heat.engine.resources.stack_resource:StackResource.nested_identifier",
]


class Unknowns:
    """Counts the unknown values that were read, to find those that a function swallows."""

    def __init__(self) -> None:
        self.count = 0

    def unknown(self, like: Any = None) -> Any:
        """Return an unknown value, shaped like its predecessor so that it passes as a parameter."""
        self.count += 1
        if isinstance(like, list):
            return [self.unknown(item) for item in like or [None]]
        if isinstance(like, dict):
            return {key: self.unknown(item) for key, item in (like or {UNKNOWN: None}).items()}
        return UNKNOWN

    def resolve(self, compute: Callable[[], Any]) -> tuple[Any, bool]:
        """Return a value, and whether it is certain."""
        count = self.count
        try:
            value = compute()
        except Exception as error:  # functions raise whatever they like over an unknown value
            cloud_errors.raise_if_outage(error)
            return self.unknown(), False
        has_unknown_part = any(UNKNOWN in text for text in references.strings_in(value))
        return value, self.count == count and not has_unknown_part


class Unchanged(node_data.NodeData):
    """The data of a resource that stays as it is. It is read when asked for, since most never is."""

    def __init__(self, resource: Resource, unknowns: Unknowns) -> None:
        super().__init__(resource.id, resource.name, resource.uuid, None, {}, resource.UPDATE, resource.COMPLETE)
        self.resource, self.unknowns = resource, unknowns

    def reference_id(self) -> Any:
        return self.resource.FnGetRefId()

    def attribute(self, attr_name: Any) -> Any:
        if isinstance(attr_name, str):
            return self.predict(attr_name)
        return self.predict(*attr_name)

    def attributes(self) -> dict[str, Any]:
        return {key: self.predict(key) for key in self.resource.attributes if key != self.resource.SHOW}

    def predict(self, key: str, *path: Any) -> Any:
        try:
            return self.resource.FnGetAtt(key, *path)
        except (read_only.WouldWrite, exception.TemplateOutputError):
            return self.unknowns.unknown()


class New(Unchanged):
    """The data of a resource that is added, or replaces the one given here."""

    def reference_id(self) -> Any:
        return self.unknowns.unknown()

    def predict(self, key: str, *path: Any) -> Any:
        present, _ = self.unknowns.resolve(functools.partial(super().predict, key, *path))
        return self.unknowns.unknown(present if self.resource.resource_id else None)


class Updated(New):
    """The data of a resource that is updated in place."""

    LABELS = frozenset(["name", "description", "tags"])
    # For each service, the properties that change no attribute but their own. Elsewhere, any property might.
    HARMLESS = {
        "cinder": LABELS | {"metadata", "size"},
        "neutron": LABELS,
        "octavia": LABELS | {"admin_state_up", "connection_limit", "lb_algorithm", "session_persistence", "weight"},
    }
    OTHER_NAMES = {"name": "display_name", "description": "display_description", "metadata": "metadata_values"}

    def __init__(self, resource: Resource, unknowns: Unknowns, changed: set[str]) -> None:
        super().__init__(resource, unknowns)
        self.changed = changed

    reference_id = Unchanged.reference_id

    def predict(self, key: str, *path: Any) -> Any:
        service = self.resource.default_client_name
        if service in self.HARMLESS and self.changed <= self.HARMLESS[service]:
            own = {*self.changed, *(self.OTHER_NAMES.get(name) for name in self.changed)}
            if key not in {*own, self.resource.SHOW}:
                return Unchanged.predict(self, key, *path)
        return super().predict(key, *path)


class Outputs(New):
    """The data of a template resource: the outputs of its new nested stack, with their own predictions."""

    def __init__(self, resource: Resource, unknowns: Unknowns, definition: StackDefinition) -> None:
        super().__init__(resource, unknowns)
        self.definition = definition

    def reference_id(self) -> Any:
        if "OS::stack_id" in self.definition.enabled_output_names():
            return self.predict("OS::stack_id")
        return self.resource.nested_identifier().arn()

    def predict(self, key: str, *path: Any) -> Any:
        if key not in self.definition.enabled_output_names():
            return super().predict(key, *path)
        return attributes.select_from_attribute(self.definition.output_definition(key).get_value(), path)


class SameMembers(Outputs):
    """The data of a group that keeps its members. Heat's own code makes its attributes of the predicted outputs."""

    reference_id = Unchanged.reference_id

    def predict(self, key: str, *path: Any) -> Any:
        group = object.__new__(type(self.resource))  # a copy, since the listing shows the present attributes
        vars(group).update(vars(self.resource))
        group.attributes = attributes.Attributes(group.name, group.attributes_schema, group._resolve_attribute)
        group.get_output = lambda name: self.definition.output_definition(name).get_value()
        try:
            return group.FnGetAtt(key, *path)
        except Exception as error:  # an output is missing, or a function met an unknown value
            cloud_errors.raise_if_outage(error)
            return New.predict(self, key, *path)


class OldOrNewOutputs(Unchanged):
    """The legacy engine may go on with the outputs that it read before it updated the nested stack."""

    def __init__(self, new: Outputs) -> None:
        super().__init__(new.resource, new.unknowns)
        self.new = new

    def reference_id(self) -> Any:
        return self.new.reference_id()

    def predict(self, key: str, *path: Any) -> Any:
        new = self.new.predict(key, *path)
        old, _ = self.unknowns.resolve(functools.partial(super().predict, key, *path))
        return new if new == old else self.unknowns.unknown(new)
