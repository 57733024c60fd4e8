# SPDX-License-Identifier: Apache-2.0
"""Index which resources of a template refer to which."""

from __future__ import annotations

import collections
from typing import Any, Iterator, Mapping

from heat.engine import function

from heat_fixes.heatlib.classes import ResourceDefinition, Template
from heat_fixes.heatlib.compat import cached_property

HEATS_FORMATS = ("heat.engine.hot.template", "heat.engine.cfn.template")
GET_ATTR = ("get_attr", "Fn::GetAtt")
ANY = None  # in place of a name that a function gives


def snippets_of(template: Template) -> dict[str, Any] | None:
    """Return the resources as they were written. Another plugin's format may have other ways to read an attribute."""
    if type(template).__module__ not in HEATS_FORMATS:
        return None
    snippets = template.t.get(template.RESOURCES) or {}
    return dict(snippets) if isinstance(snippets, dict) else None


class Referrers:
    def __init__(self, snippets: Mapping[str, Any]) -> None:
        self.snippets = snippets
        self.dependents: dict[str, dict[str, ResourceDefinition]] | None = None

    def reading(self, name: str) -> set[str]:
        """Return each resource that may read an attribute of this one."""
        return self._readers.get(name, set()) | self._readers.get(ANY, set())

    def note_dependents(self, definitions: Mapping[str, ResourceDefinition]) -> None:
        dependents: dict[str, dict[str, ResourceDefinition]] = {}
        for name, definition in definitions.items():
            for required in definition.required_resource_names():
                dependents.setdefault(required, {})[name] = definition
        self.dependents = dependents

    @cached_property
    def _readers(self) -> dict[str | None, set[str]]:
        readers = collections.defaultdict(set)
        for name, snippet in self.snippets.items():
            for read in _read_in(snippet):
                readers[read].add(name)
        return readers


def _read_in(snippet: Any) -> Iterator[str | None]:
    if isinstance(snippet, dict):
        for key, value in snippet.items():
            if key in GET_ATTR:
                is_spelt_out = isinstance(value, list) and value and isinstance(value[0], str)
                yield value[0] if is_spelt_out else ANY
            yield from _read_in(value)
    elif isinstance(snippet, (list, tuple)):
        for item in snippet:
            yield from _read_in(item)
    elif isinstance(snippet, function.Function):
        yield ANY
