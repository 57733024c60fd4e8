# SPDX-License-Identifier: Apache-2.0
"""Index which resources of a template refer to which."""

from __future__ import annotations

import collections
from typing import Any, Mapping

from heat_fixes.heatlib.classes import ResourceDefinition
from heat_fixes.heatlib.compat import cached_property
from heat_fixes.heatlib.templates.snippets import ANY, GET_ATTR, resources_in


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
            for read in resources_in(snippet, GET_ATTR):
                readers[read].add(name)
        return readers
