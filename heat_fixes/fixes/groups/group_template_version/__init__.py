# SPDX-License-Identifier: Apache-2.0
"""A group's nested stack carries its parent's template version. The legacy engine keeps the stock label.

Symptom: the nested stack of a group is always labelled 2015-04-30.
Cause: the methods that write its template default to that version, and no caller passes another.

Fix: relabel the template once Heat has written it. Its members' properties are resolved by then, and are parsed
again. Under another version, data such as {if: eth0} would become a function call. In that case the label stays.
"""

from __future__ import annotations

from typing import Any, Iterator, Mapping

from heat_fixes import Effect, Fix, FixLog, Origin, runs, stand_ins
from heat_fixes.heatlib import groups
from heat_fixes.heatlib.classes import Environment, Resource, StackRow, Template

LOG = FixLog("group_template_version")
VERSION = "heat_template_version"


def parses_alike(nested: Template, parent: Template) -> bool:
    """Return whether a generated template means the same under its parent's version."""
    differing = {name for name, _ in nested.functions.items() ^ parent.functions.items()}
    if any(name in differing for name, _ in _calls_in(nested, nested.RESOURCES)):
        return False
    # The outputs are Heat's own calls, in maps whose keys are the members' names.
    follows_paths = issubclass(parent.functions["get_attr"], nested.functions["get_attr"])
    for name, args in _calls_in(nested, nested.OUTPUTS):
        is_plain_get_attr = name == "get_attr" and isinstance(args, list) and (follows_paths or len(args) == 2)
        if name in differing and not is_plain_get_attr:
            return False
    return True


def _calls_in(tmpl: Template, section: str) -> Iterator[tuple[Any, Any]]:
    """Yield each single-key map where Heat would look for a function."""
    waiting = []
    for entry in (tmpl.t.get(section) or {}).values():
        waiting.extend(entry.values())
    while waiting:
        node = waiting.pop()
        if isinstance(node, Mapping):
            if len(node) == 1:
                yield from node.items()
            waiting.extend(node.values())
        elif isinstance(node, (list, tuple)):
            waiting.extend(node)


class CarriesVersion(Resource):
    """A group that relabels the template that it has written, where that changes nothing else."""

    def _parse_child_template(self, child_template: Any, child_env: Environment) -> Template:
        nested = super()._parse_child_template(child_template, child_env)
        with LOG.guard(self):
            return _relabelled(self, nested)
        return nested


def _relabelled(group: Resource, nested: Template) -> Template:
    parent = group.stack.t
    key, version = parent.version
    # The legacy engine writes new definitions into the old template, under the old label.
    if not group.stack.convergence or key != VERSION or parent.version == nested.version:
        return nested
    if not parses_alike(nested, parent):
        if runs.is_real(group.stack):
            LOG.declined(group, f"its members' data would be parsed differently under {version}")
        return nested
    if runs.is_real(group.stack) and _present_label(group) != version:
        LOG.noted(group, f"has its nested stack labelled {version}")
    return Template({**nested.t, key: version}, files=nested.files, env=nested.env)


def _present_label(group: Resource) -> str | None:
    row = group.resource_id and StackRow.get_by_id(group.context, group.resource_id)
    return row.raw_template.template.get(VERSION) if row else None


def _label_ignores_the_parent() -> bool:
    group = stand_ins.resource("OS::Heat::ResourceGroup", count=0, resource_def={"type": "OS::Heat::None"})
    nested = group._parse_child_template(group.child_template(), group.stack.env)
    return nested.version != group.stack.t.version


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    origin=Origin("A group's nested stack is always labelled 2015-04-30"),
    mixins=dict.fromkeys([*groups.GENERATORS, *groups.DEPLOYMENT_GROUPS], CarriesVersion),
    requires=["heat.engine.hot.template:HOTemplate20150430.functions"],
    needed=_label_ignores_the_parent,
    convergence_only=True,
    changes=[
        "A group's nested stack is labelled with its parent's template version.",
    ],
)
