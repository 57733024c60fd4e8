"""A resize leaves the members that stay alone.

Symptom: adding one member to a group takes a second, and several API calls, for each member that it has.
Cause: every member's nested stack is updated, and the engine sleeps after it starts on each.

Members with nothing to do are left out of the traversal, and only move to the group's new template.
All others are updated, and paced, as on stock Heat.
"""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable, Mapping

from heat.common import template_format
from heat.engine import dependencies, environment, resource, template
from heat.engine.resources import stack_resource, template_resource
from heat.objects import resource as resource_objects
from heat.objects import stack as stack_objects
from oslo_config import cfg

from heat_fixes import Fix, FixLog, stock
from heat_fixes.helpers import groups

LOG = FixLog("fast_resize")
SETTLED_ACTIONS = ("CREATE", "UPDATE", "CHECK", "RESUME", "SNAPSHOT", "ADOPT", "ROLLBACK")
# A class that overrides one of these may have work to do although its definition is the same.
UPDATE_HOOKS = ("update", "update_convergence", "_needs_update", "needs_replace")
# These only pass an update on. An autoscaling group also returns to its desired capacity.
PASSIVE_PARENTS = ("OS::Heat::ResourceGroup", "OS::Heat::ResourceChain", *groups.DEPLOYMENT_GROUPS)


def leave_out_idle_members(
    original: Callable[..., None],
    stack: Any,
    existing_resources: Any,
    current_template_deps: Any,
    current_resources: Any,
) -> None:
    with LOG.guard(stack):
        idle = _idle_members(stack, existing_resources or {})
        # The old template is deleted afterwards. The key fails the move if anyone has touched the row meanwhile.
        move = {"current_template_id": stack.t.id}
        moved = {row.name for row in idle if row.select_and_update(dict(move), atomic_key=row.atomic_key)}
        if moved:
            busy = dependencies.Dependencies((each, None) for each in stack.values() if each.name not in moved)
            rows = {key: row for key, row in existing_resources.items() if row.name not in moved}
            LOG.changed(stack, f"left {len(moved)} of {len(stack)} members alone")
            existing_resources, current_template_deps = rows, busy
    original(stack, existing_resources, current_template_deps, current_resources)


def _idle_members(stack: Any, rows: Mapping[int, Any]) -> list[Any]:
    if not (stack.action == stack.UPDATE and stack.owner_id and stack.prev_raw_template_id):
        return []
    if stack.converge or cfg.CONF.observe_on_update or not groups.is_group(*next(groups.owners(stack.context, stack))):
        return []
    # Both as stored: the copy in memory has had files and types added to it.
    old, new = (template.Template.load(stack.context, each) for each in (stack.prev_raw_template_id, stack.t.id))
    if not _only_resized(old, new) or any(stack.dependencies.graph().values()):
        return []
    if not groups.same_surroundings(old, new):
        LOG.declined(stack, "a file or the environment changed")
        return []
    inspector, names = _Inspector(stack, new.files), [row.name for row in rows.values()]
    staying = [row for row in rows.values() if row.name in stack and names.count(row.name) == 1]
    return [row for row in staying if row.current_template_id == old.id and inspector.is_idle(row, new)]


def _only_resized(old: Any, new: Any) -> bool:
    before, after = (tmpl.t.get(tmpl.RESOURCES) or {} for tmpl in (old, new))
    same = all(before[name] == after[name] for name in before.keys() & after.keys())
    return same and before.keys() != after.keys()


class _Inspector:
    """Looks through a member, to any depth, for a reason to update it."""

    def __init__(self, group_stack: Any, files: Mapping[str, str]) -> None:
        self.group_stack, self.context = group_stack, group_stack.context
        self.files = files
        self._parse = functools.lru_cache(maxsize=None)(template_format.parse)

    def is_idle(self, row: Any, tmpl: Any) -> bool:
        if not _is_settled(row) or row.engine_id or row.replaced_by or _is_watched(tmpl, row.name):
            return False
        cls = groups.class_in(tmpl, row.name)
        type_name = stock.type_of(cls)
        if type_name == "OS::Neutron::Port" and groups.always_replaced(row.properties_data):
            return False
        if not _update_hooks(cls) <= _known_hooks():
            return False
        if issubclass(cls, template_resource.TemplateResource):
            written = tmpl.t[tmpl.RESOURCES][row.name][tmpl.RES_TYPE]
            name = tmpl.env.get_resource_info(written, row.name).template_name
            fetched = name not in self.files or name.startswith(("http:", "https:"))
            return not fetched and self._nested_is_idle(row, self._parse(self.files[name]))
        if issubclass(cls, stack_resource.StackResource):
            return type_name in PASSIVE_PARENTS and self._nested_is_idle(row, None)
        return True

    def _nested_is_idle(self, row: Any, expected_template: Any) -> bool:
        nested = row.physical_resource_id and stack_objects.Stack.get_by_id(self.context, row.physical_resource_id)
        # An update by another user replaces the trust, and each stack must be updated to follow.
        if not (nested and _is_settled(nested) and nested.user_creds_id == self.group_stack.user_creds_id):
            return False
        tmpl = template.Template.load(self.context, nested.raw_template_id, nested.raw_template)
        if expected_template is not None and expected_template != tmpl.t:
            return False
        rows = resource_objects.Resource.get_all_active_by_stack(self.context, nested.id).values()
        return all(each.current_template_id == tmpl.id and self.is_idle(each, tmpl) for each in rows)


def _is_settled(row: Any) -> bool:
    return row.status == "COMPLETE" and row.action in SETTLED_ACTIONS


def _is_watched(tmpl: Any, name: str) -> bool:
    registry = tmpl.env.registry
    hooks = (environment.HOOK_PRE_UPDATE, environment.HOOK_POST_UPDATE)
    return any(registry.matches_hook(name, hook) for hook in hooks) or bool(registry.get_rsrc_restricted_actions(name))


def _update_hooks(cls: type) -> set[tuple[str, str]]:
    """Return the module and name of each update hook in a class and its bases, except this package's."""
    bases = [base for base in inspect.getmro(cls) if not base.__module__.startswith("heat_fixes.")]
    return {(base.__module__, hook) for base in bases for hook in UPDATE_HOOKS if hook in vars(base)}


@functools.lru_cache(maxsize=None)
def _known_hooks() -> set[tuple[str, str]]:
    """Return the hooks whose effect `_Inspector` accounts for."""
    classes = [resource.Resource, stack_resource.StackResource]
    classes += [stock.classes()[name] for name in ("OS::Neutron::Port", "OS::Heat::None")]
    return {hook for cls in classes for hook in _update_hooks(cls)}


FIX = Fix(
    "When an update only resizes a group, the members that stay are left alone. This wraps a method in Heat's core.",
    wrappers={"heat.engine.stack:Stack._compute_convg_dependencies": leave_out_idle_members},
    default=False,
    convergence_only=True,
    probes="heat_fixes.probes.fast_resize:PROBES",
)
