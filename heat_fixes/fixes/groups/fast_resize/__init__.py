# SPDX-License-Identifier: Apache-2.0
"""When an update only resizes a group, the members that stay are left alone.

Symptom: adding one member to a group takes a second, and several API calls, for each member that it has.
Cause: every member's nested stack is updated, and the engine sleeps after it starts on each.

Members with nothing to do are left out of the traversal, and only move to the group's new template.
All others are updated, and paced, as on stock Heat.
"""

from __future__ import annotations

import collections
import copy
import datetime
import functools
import inspect
from typing import Any, Callable, Iterator, Mapping

from heat.common import template_format
from heat.engine import environment
from heat.engine.resources import template_resource
from oslo_config import cfg

from heat_fixes import Fix, FixLog, Origin
from heat_fixes.heatlib import database, groups, methods, stock
from heat_fixes.heatlib.classes import (
    Dependencies,
    Environment,
    Resource,
    ResourceRow,
    Row,
    Stack,
    StackResource,
    StackRow,
    Template,
)
from heat_fixes.heatlib.compat import cached_property
from heat_fixes.heatlib.templates import ancestors
from heat_fixes.heatlib.templates.index import TemplateIndex

LOG = FixLog("fast_resize")
SETTLED_ACTIONS = ("CREATE", "UPDATE", "CHECK", "RESUME", "SNAPSHOT", "ADOPT", "ROLLBACK")
# A class that overrides one of these may have work to do although its definition is the same.
UPDATE_HOOKS = ("update", "update_convergence", "_prepare_update_props", "_needs_update", "needs_replace")
# These only pass an update on. An autoscaling group also returns to its desired capacity.
PASSIVE_PARENTS = ("OS::Heat::ResourceGroup", "OS::Heat::ResourceChain", *groups.DEPLOYMENT_GROUPS)


def leave_out_idle_members(
    original: Callable[..., None],
    stack: Stack,
    existing_resources: Mapping[int, ResourceRow] | None,
    current_template_deps: Dependencies,
    current_resources: Mapping[str, ResourceRow],
) -> None:
    with LOG.guard(stack):
        rows = existing_resources or {}
        moved = set()
        for row in _idle_members(stack, rows):
            # The old template is deleted afterwards. The key fails the move if anyone has touched the row meanwhile.
            if row.select_and_update({"current_template_id": stack.t.id}, atomic_key=row.atomic_key):
                moved.add(row.name)
        if moved:
            LOG.changed(stack, f"left {len(moved)} of {len(stack)} members alone")
            busy = [(each, None) for each in stack.values() if each.name not in moved]
            current_template_deps = Dependencies(busy)
            existing_resources = {key: row for key, row in rows.items() if row.name not in moved}
    original(stack, existing_resources, current_template_deps, current_resources)


def _idle_members(stack: Stack, rows: Mapping[int, ResourceRow]) -> list[ResourceRow]:
    is_update = stack.action in (stack.UPDATE, stack.ROLLBACK) and stack.owner_id and stack.prev_raw_template_id
    if not (is_update and groups.is_group(*next(groups.owners(stack.context, stack)))):
        return []
    # Both as stored: the copy in memory has had files and types added to it.
    old = Template.load(stack.context, stack.prev_raw_template_id)
    new = Template.load(stack.context, stack.t.id)
    reason = _reason_to_update_all(stack, old, new)
    if reason:
        LOG.declined(stack, reason)
        return []
    inspector = _Inspector(stack, new.files)
    rows_by_name = collections.Counter(row.name for row in rows.values())
    idle = []
    for row in rows.values():
        if row.name not in stack:
            continue
        is_current = rows_by_name[row.name] == 1 and row.current_template_id == old.id
        reason = inspector.reason_to_update(row, new) if is_current else "its last update did not finish"
        if reason:
            LOG.declined(stack[row.name], reason)
        else:
            idle.append(row)
    return idle


def _reason_to_update_all(stack: Stack, old: Template, new: Template) -> str | None:
    before = old.t.get(old.RESOURCES) or {}
    after = new.t.get(new.RESOURCES) or {}
    if stack.action == stack.ROLLBACK:
        return "an unfinished update is rolled back"
    if stack.converge or cfg.CONF.observe_on_update:
        return "the members are to be observed"
    if before.keys() == after.keys():
        return "the group keeps its members"
    if any(before[name] != after[name] for name in before.keys() & after.keys()):
        return "the members' definition changed"
    if any(stack.dependencies.graph().values()):
        return "the members depend on each other"
    if not groups.same_surroundings(old, new):
        return "a file or the environment changed"
    return None


class _Inspector:
    """Looks through a member, to any depth, for a reason to update it."""

    def __init__(self, group_stack: Stack, files: Mapping[str, str]) -> None:
        self.group_stack, self.context = group_stack, group_stack.context
        self.files = files
        self._parse = functools.lru_cache(maxsize=None)(template_format.parse)

    def reason_to_update(self, member: ResourceRow, tmpl: Template) -> str | None:
        if any(changed >= _last_change(member) for changed in self._changes_to_named_resources):
            return "something that it names has changed since its last update"
        return self._reason_in(member, tmpl)

    @cached_property
    def _changes_to_named_resources(self) -> list[datetime.datetime]:
        """A name stays the same in the members' definition when what it means is replaced."""
        changes = []
        for stack, name in ancestors.above(self.group_stack):
            index = TemplateIndex.of(stack)
            if name not in index.resources:
                continue
            for target in index.own_names(name).values():
                row = database.current_row(stack.id, target, stack.t.id)
                if row:
                    changes.append(_last_change(row))
        return changes

    def _reason_in(self, row: ResourceRow, tmpl: Template) -> str | None:
        if not _is_settled(row) or row.engine_id:
            return f"{row.name} is {row.action}_{row.status}"
        # A late message about the row that it replaces would purge a row that is not in the traversal.
        if row.replaced_by or row.replaces:
            return f"the replacement of {row.name} is not finished"
        if _has_hooks(tmpl, row.name):
            return f"{row.name} has a hook or restricted actions"
        cls = groups.class_in(tmpl, row.name)
        if _has_work_on_every_update(cls, row):
            return f"{row.name} may have work to do on every update"
        if issubclass(cls, template_resource.TemplateResource):
            written = tmpl.t[tmpl.RESOURCES][row.name][tmpl.RES_TYPE]
            name = tmpl.env.get_resource_info(written, row.name).template_name
            if name not in self.files or name.startswith(("http:", "https:")):
                return f"the template of {row.name} is fetched by URL"
            return self._reason_below(row, self._parse(self.files[name]))
        if issubclass(cls, StackResource):
            return self._reason_below(row, None)
        return None

    def _reason_below(self, row: ResourceRow, source: Any) -> str | None:
        nested = row.physical_resource_id and StackRow.get_by_id(self.context, row.physical_resource_id)
        if not (nested and _is_settled(nested)):
            return f"the stack of {row.name} is not complete"
        if nested.user_creds_id != self.group_stack.user_creds_id:
            return f"another user's update has replaced the trust that {row.name} has"
        tmpl = Template.load(self.context, nested.raw_template_id, nested.raw_template)
        if source is not None and _with_defaults(source, tmpl.env) != _with_defaults(tmpl.t, tmpl.env):
            return f"the stack of {row.name} has another template than its file"
        for each in ResourceRow.get_all_active_by_stack(self.context, nested.id).values():
            if each.current_template_id != tmpl.id:
                return f"the last update of {each.name} did not finish"
            reason = self._reason_in(each, tmpl)
            if reason:
                return reason
        return None


def _with_defaults(source: Any, env: Environment) -> Any:
    """Heat writes `parameter_defaults` into a template when it reads the parameters, and stores it so."""
    tmpl = Template(copy.deepcopy(source))
    tmpl.param_schemata(env.param_defaults)
    return tmpl.t


def _last_change(row: ResourceRow | Row) -> datetime.datetime:
    """Some databases keep whole seconds."""
    return (row.updated_at or row.created_at).replace(microsecond=0, tzinfo=None)


def _has_work_on_every_update(cls: type, row: ResourceRow) -> bool:
    type_name = stock.type_of(cls)
    if type_name == "OS::Neutron::Port" and groups.always_replaced(row.properties_data):
        return True
    if issubclass(cls, StackResource) and not issubclass(cls, template_resource.TemplateResource):
        if type_name not in PASSIVE_PARENTS:
            return True
    return not all(map(_does_nothing_if_unchanged, _update_hooks(cls)))


def _is_settled(row: ResourceRow | StackRow) -> bool:
    return row.status == "COMPLETE" and row.action in SETTLED_ACTIONS


def _has_hooks(tmpl: Template, name: str) -> bool:
    registry = tmpl.env.registry
    hooks = (environment.HOOK_PRE_UPDATE, environment.HOOK_POST_UPDATE)
    return any(registry.matches_hook(name, hook) for hook in hooks) or bool(registry.get_rsrc_restricted_actions(name))


def _update_hooks(cls: type) -> Iterator[Callable[..., Any]]:
    """Yield each update hook of a class and its bases, and each wrapper around one."""
    for base in cls.__mro__:
        for name in vars(base).keys() & UPDATE_HOOKS:
            yield from methods.wrappers_around(vars(base)[name])
            yield inspect.unwrap(vars(base)[name])


def _does_nothing_if_unchanged(hook: Callable[..., Any]) -> bool:
    if getattr(hook, "is_passive", False):
        return True
    known = [Resource, StackResource]
    known += [stock.classes()[name] for name in ("OS::Neutron::Port", "OS::Heat::None")]
    return hook.__module__ in [cls.__module__ for cls in known]


FIX = Fix(
    __doc__,
    origin=Origin("Resizing a group updates each member that stays, a second apart"),
    wrappers={"heat.engine.stack:Stack._compute_convg_dependencies": leave_out_idle_members},
    requires=[
        "heat.engine.environment:HOOK_POST_UPDATE",
        "heat.engine.environment:HOOK_PRE_UPDATE",
        "heat.engine.environment:ResourceRegistry.get_rsrc_restricted_actions",
        "heat.engine.environment:ResourceRegistry.matches_hook",
        "heat.engine.hot.template:HOTemplate20130523.param_schemata",
        "heat.engine.stack:Stack.prev_raw_template_id",
        "heat.engine.stack:Stack.user_creds_id",
        "heat.objects.resource:Resource.get_all_active_by_stack",
        "heat.objects.resource:Resource.select_and_update",
        # Under another name, a hook would go unnoticed.
        *(f"heat.engine.resource:Resource.{hook}" for hook in UPDATE_HOOKS),
    ],
    default=False,
    convergence_only=True,
    # They order only the members that are left in the update.
    runs_before=["network_order", "same_stack_names"],
    changes=[
        "A resize does not update the members of a group that stay, so it repairs nothing in them and gives them"
        " no events.",
    ],
)
