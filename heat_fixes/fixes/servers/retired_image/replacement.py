# SPDX-License-Identifier: Apache-2.0
"""Tell from the old and the new template, before anything is touched, whether an update may replace a server."""

from typing import Any, Mapping

from heat.common import identifier
from heat.engine import function

from heat_fixes.heatlib import database, groups
from heat_fixes.heatlib.classes import Row, Server
from heat_fixes.heatlib.templates import references
from heat_fixes.heatlib.templates.index import TemplateIndex

REQUIRES = [
    "heat.engine.resource:Resource.calc_update_allowed",
    "heat.engine.resource:Resource.needs_replace_with_prop_diff",
]


def is_possible(server: Server, row: Row) -> bool:
    """`server` is of the new template, and `row` is what the stack has under its name."""
    if row.status == "FAILED" and row.action in ("CHECK", "CREATE"):
        return True
    stack_row = database.stack_row(row.stack_id)
    # The legacy engine notes no template for a resource.
    old = stack_row and TemplateIndex.stored(server.stack, row.current_template_id or stack_row.raw_template_id)
    if not old or server.name not in old.resources:
        return True
    old.definition.parameters.set_stack_id(
        identifier.HeatIdentifier(server.stack.tenant_id, server.stack.name, row.stack_id)
    )
    new = TemplateIndex.of(server.stack)
    before, after = _written(old.properties(server.name)), _written(new.properties(server.name))
    changed = set()
    for key in {*before, *after}:
        sources = references.depends_on(references.values_at(new.properties(server.name), key))
        if before.get(key) != after.get(key) or any(_may_change(old, new, row.stack_id, name) for name in sources):
            changed.add(key)
    if not changed <= server.calc_update_allowed(server.properties):
        return True
    return bool(server.needs_replace_with_prop_diff(changed, server.properties, database.properties_of(row)))


def _may_change(old: TemplateIndex, new: TemplateIndex, stack_id: str, source: str) -> bool:
    """Return whether a resource may give other values after the update."""
    for name in new.requirements(source):
        row = database.current_row(stack_id, name, new.definition.t.id)
        if row is None or row.status != "COMPLETE" or name not in old.resources:
            return True
        if old.class_of(name) is not new.class_of(name) and not (old.is_nested(name) and new.is_nested(name)):
            return True
        if _written(old.properties(name)) != _written(new.properties(name)):
            return True
        if groups.always_replaced(database.properties_of(row)):
            return True
        if new.is_nested(name) and dict(old.definition.t.files) != dict(new.definition.t.files):
            return True
    return False


def _written(value: Any) -> Any:
    """Resolve all that needs no resource, and spell out the functions that do."""
    if isinstance(value, function.Macro):
        return _written(value.parsed)
    if isinstance(value, function.Function):
        return {value.fn_name: _written(value.args)} if references.depends_on(value) else references.constant(value)
    if isinstance(value, Mapping):
        return {key: _written(child) for key, child in value.items()}
    if isinstance(value, list):
        return [_written(child) for child in value]
    return value
