"""A group's nested stack carries its parent's template version.

Symptom: the nested stack of a group is always labelled 2015-04-30.
Cause: the methods that write its template default to that version, and no caller passes another.

Members' properties are written into that template already resolved, and are then parsed again.
Under another version a user's data could turn into a function call, so then the label stays.
"""

from __future__ import annotations

import inspect
from typing import Any, Iterator, Mapping

from heat.engine import resource, template

from heat_fixes import Fix, FixLog, stock
from heat_fixes.helpers import groups

LOG = FixLog("group_template_version")
VERSION = "heat_template_version"


def parses_alike(nested: Any, parent: Any) -> bool:
    """Return whether a generated template means the same under its parent's version."""
    differing = {name for name, _ in nested.functions.items() ^ parent.functions.items()}
    if any(name in differing for name, _ in _calls_in(nested, nested.RESOURCES)):
        return False
    # The outputs are Heat's own calls, in maps whose keys are the members' names.
    follows_paths = issubclass(parent.functions["get_attr"], nested.functions["get_attr"])
    return all(
        name not in differing or (name == "get_attr" and isinstance(args, list) and (follows_paths or len(args) == 2))
        for name, args in _calls_in(nested, nested.OUTPUTS)
    )


def _calls_in(tmpl: Any, section: str) -> Iterator[tuple[Any, Any]]:
    """Yield each single-key map where Heat would look for a function."""
    waiting = [field for entry in (tmpl.t.get(section) or {}).values() for field in entry.values()]
    while waiting:
        node = waiting.pop()
        if isinstance(node, Mapping):
            if len(node) == 1:
                yield from node.items()
            waiting.extend(node.values())
        elif isinstance(node, (list, tuple)):
            waiting.extend(node)


class CarriesVersion(resource.Resource):
    def _parse_child_template(self, child_template: Any, child_env: Any) -> Any:
        nested = super()._parse_child_template(child_template, child_env)
        with LOG.guard(self):
            parent = self.stack.t
            key, version = parent.version
            # The legacy engine writes new definitions into the old template, under the old label.
            if self.stack.convergence and key == VERSION and parent.version != nested.version:
                for_real = parent.id is not None  # neither validation nor a dry run stores its template
                if parses_alike(nested, parent):
                    relabelled = template.Template({**nested.t, key: version}, files=nested.files, env=nested.env)
                    if for_real:
                        LOG.changed(self, f"its nested stack is labelled {version}")
                    return relabelled
                if for_real:
                    LOG.declined(self, f"its members' data would be parsed differently under {version}")
        return nested


def _label_is_fixed() -> bool:
    assemble = stock.classes()["OS::Heat::ResourceGroup"]._assemble_nested
    defaults = [parameter.default for parameter in inspect.signature(assemble).parameters.values()]
    return (VERSION, "2015-04-30") in defaults


FIX = Fix(
    "A group's nested stack carries its parent's template version. The legacy engine keeps the stock label.",
    mixins=dict.fromkeys([*groups.GENERATORS, *groups.DEPLOYMENT_GROUPS], CarriesVersion),
    requires=["heat.engine.resources.openstack.heat.resource_group:ResourceGroup._assemble_nested"],
    needed=_label_is_fixed,
    convergence_only=True,
    probes="heat_fixes.probes.group_template_version:PROBES",
)
