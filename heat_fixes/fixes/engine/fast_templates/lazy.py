# SPDX-License-Identifier: Apache-2.0
"""Let a worker parse only the resources that it uses, and not its whole template."""

from __future__ import annotations

import weakref
from typing import Any, Iterator, Mapping, MutableMapping

from heat.engine.hot import functions

from heat_fixes.heatlib.classes import ResourceDefinition, StackDefinition, Template

REQUIRES = ["heat.engine.hot.functions:Removed", "heat.engine.template:Template.resource_definitions"]


def can_wait(template: Template) -> bool:
    """What a Ref means depends on whether the other resources have been parsed."""
    return template.functions.get("Ref") in (None, functions.Removed)


class Definitions(MutableMapping[str, ResourceDefinition]):
    """The enabled resources of a template, each parsed when it is first asked for."""

    def __init__(self, definition: StackDefinition, snippets: Mapping[str, Any]) -> None:
        self._definition = weakref.ref(definition)  # it holds this
        self._snippets = dict(snippets)
        self._parsed: dict[str, ResourceDefinition] = {}

    def __contains__(self, name: Any) -> bool:
        if name in self._snippets and "condition" in self._snippets[name]:
            self._parse(name)
        return name in self._snippets

    def __getitem__(self, name: str) -> ResourceDefinition:
        self._parse(name)
        return self._parsed[name]

    def __iter__(self) -> Iterator[str]:
        return iter([name for name in list(self._snippets) if name in self])

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __setitem__(self, name: str, definition: ResourceDefinition) -> None:
        self._snippets[name], self._parsed[name] = {}, definition

    def __delitem__(self, name: str) -> None:
        del self._snippets[name]
        self._parsed.pop(name, None)

    def _parse(self, name: str) -> None:
        if name in self._parsed:
            return
        definition = self._definition()
        if definition is None:
            raise ReferenceError("the stack's definition is gone")
        template = definition.t
        whole = template.t
        template.t = {**whole, template.RESOURCES: {name: self._snippets[name]}}
        try:
            self._parsed.update(template.resource_definitions(definition))
        finally:
            template.t = whole
        if name not in self._parsed:
            del self._snippets[name]  # its condition is false
