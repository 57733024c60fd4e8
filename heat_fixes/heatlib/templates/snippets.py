# SPDX-License-Identifier: Apache-2.0
"""Read a template's resources as they were written, which is much quicker than to parse them."""

from __future__ import annotations

from typing import Any, Collection, Iterator

from heat.engine import function

from heat_fixes.heatlib.classes import Template

HEATS_FORMATS = ("heat.engine.hot.template", "heat.engine.cfn.template")
GET_ATTR = ("get_attr", "Fn::GetAtt")
GET_RESOURCE = ("get_resource", "Ref")
ANY = None  # in place of a name that a function gives


def of_resources(template: Template) -> dict[str, Any] | None:
    """Return None for another plugin's format, which may have other ways to refer to a resource."""
    if type(template).__module__ not in HEATS_FORMATS:
        return None
    snippets = template.t.get(template.RESOURCES) or {}
    return dict(snippets) if isinstance(snippets, dict) else None


def resources_in(snippet: Any, functions: Collection[str]) -> Iterator[str | None]:
    """Yield the resource that each call of one of these functions names, or ANY."""
    waiting = [snippet]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            yield from (_named_by(node[name]) for name in functions if name in node)
            waiting += [value for value in node.values() if not isinstance(value, str)]
        elif isinstance(node, (list, tuple)):
            waiting += node
        elif isinstance(node, function.Function):
            yield ANY


def _named_by(arguments: Any) -> str | None:
    first = arguments[0] if isinstance(arguments, list) and arguments else arguments
    return first if isinstance(first, str) else ANY
