# SPDX-License-Identifier: Apache-2.0
"""Tell whether anything in a stack reads a value that comes from inside one of its nested stacks."""

from __future__ import annotations

from typing import Any, Iterable

from heat.engine.resources import template_resource

from heat_fixes.heatlib.classes import StackResource, Template
from heat_fixes.heatlib.templates import snippets


class Readers:
    """What some templates read. A call counts even in a branch that a condition leaves out."""

    def __init__(self, templates: Iterable[Template], with_outputs: bool) -> None:
        self.by_attribute: set[str | None] = set()
        self.by_id: set[str | None] = set()
        for template in templates:
            resources = snippets.of_resources(template)
            if resources is None:
                self.by_attribute.add(snippets.ANY)
            self._add(resources)
            if with_outputs:
                self._add(template.t.get(template.OUTPUTS))

    def _add(self, section: Any) -> None:
        self.by_attribute.update(snippets.resources_in(section, snippets.GET_ATTR))
        self.by_id.update(snippets.resources_in(section, snippets.GET_RESOURCE))

    def look_inside(self, resource: StackResource) -> bool:
        names = {resource.name, snippets.ANY}
        if names & self.by_attribute:
            return True
        # A template can give its resource another ID, with the output OS::stack_id. A group's ID stays.
        return isinstance(resource, template_resource.TemplateResource) and bool(names & self.by_id)
