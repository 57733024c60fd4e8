# SPDX-License-Identifier: Apache-2.0
"""Work out what an update would do to a stack and to the stacks below it.

Each resource is asked as the real update asks it, in the same order, with predictions of the data
that it would be given by then.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from typing import Collection, Iterator

from heat.common import exception
from heat.engine import function
from heat.engine.resources import template_resource

from heat_fixes import cloud_errors
from heat_fixes.fixes.engine.true_dry_run import next_template, predictions
from heat_fixes.fixes.engine.true_dry_run.readers import Readers
from heat_fixes.heatlib.classes import (
    Properties,
    Resource,
    ResourceDefinition,
    ResourceRow,
    Stack,
    StackDefinition,
    StackResource,
    Template,
    UpdateReplace,
)
from heat_fixes.heatlib.compat import cached_property
from heat_fixes.heatlib.graph import ordering
from heat_fixes.heatlib.templates import references

REQUIRES = [
    "heat.engine.resource:Resource._prepare_update_props",
    "heat.engine.resource:Resource.calc_update_allowed",
    "heat.engine.resource:Resource.needs_replace_with_prop_diff",
    "heat.engine.resource:Resource.preview_update",
    "heat.engine.resource:Resource.update_template_diff_properties",
    "heat.engine.resources.stack_resource:StackResource._parse_nested_stack",
    "heat.engine.resources.stack_resource:StackResource._validate_nested_resources",
    "heat.engine.stack:Stack._db_resources",
    "heat.engine.stack:Stack._get_best_existing_rsrc_db",
    "heat.engine.stack:Stack._previous_definition",
    "heat.engine.stack:Stack._resource_from_db_resource",
    "heat.engine.stack:Stack._resources",
    "heat.engine.stack:Stack.db_active_resources_get",
    "heat.engine.stk_defn:StackDefinition._resource_data",
    "heat.engine.stk_defn:StackDefinition._resources",
]
ACTIONS = UNCHANGED, UPDATED, REPLACED, ADDED, DELETED = "unchanged", "updated", "replaced", "added", "deleted"
# What Heat raises when a nested template needs an unknown value. AttributeError: it is a launch configuration's ID.
UNREADABLE = (ValueError, TypeError, AttributeError, NotImplementedError, exception.HeatException)


class SureRefusal(Exception):
    """Carries the error with which the update is going to fail."""


@dataclasses.dataclass
class DryRun:
    """What the forecasts of one dry run share."""

    show_nested: bool
    undo: contextlib.ExitStack
    unknowns: predictions.Unknowns = dataclasses.field(default_factory=predictions.Unknowns)


class Forecast:
    """`current` is None for a stack that is added, and `updated` for one that is deleted."""

    def __init__(
        self, dry_run: DryRun, current: Stack, updated: Stack, retired: Collection[str] = (), is_nested: bool = False
    ) -> None:
        self.dry_run, self.current, self.updated = dry_run, current, updated
        self.retired, self.is_nested = retired, is_nested
        self.actions: dict[str, list[str]] = {action: [] for action in ACTIONS}
        self.nested: list[Forecast] = []
        # Taken now, since `current` has the new definition while a resource is forecast.
        self._templates = [stack.t for stack in (current, updated) if stack is not None]
        self._old_definitions: dict[int, StackDefinition] = {}
        for stack in (current, updated):
            if stack is not None:
                dry_run.undo.callback(_set_data, stack.defn, dict(stack.defn._resource_data), replace=True)

    def run(self) -> Forecast:
        if self.updated is not None:
            for new in self.updated.dependencies:
                action = self._forecast(new)
                self.actions[action].append(new.name)
        for name in self._rows:
            if self.updated is None or name not in self.updated:
                self._forecast_deletion(name)
        return self

    def keeps_its_resources(self) -> bool:
        is_complete = all(row.status == "COMPLETE" for row in self._rows.values())
        return is_complete and not any(self.actions[action] for action in (REPLACED, ADDED, DELETED))

    def entries(self) -> Iterator[tuple[str, Resource]]:
        """Yield each action with its resource, from the stack where stock Heat takes it."""
        for action, names in self.actions.items():
            stack = self.current if action in (UPDATED, DELETED) or self.updated is None else self.updated
            yield from ((action, stack[name]) for name in names)

    def descendants(self) -> Iterator[Forecast]:
        for child in self.nested:
            yield child
            yield from child.descendants()

    @cached_property
    def _rows(self) -> dict[str, ResourceRow]:
        """Return the stored resource for each name. A failed convergence update can leave several."""
        stack = self.current
        if stack is None:
            return {}
        stack.ext_rsrcs_db = stack.db_active_resources_get() or {}
        rows = {}
        for row in stack.ext_rsrcs_db.values():
            rows[row.name] = stack._get_best_existing_rsrc_db(row.name) if row.name in rows else row
        if stack._db_resources is None and len(rows) == len(stack.ext_rsrcs_db):
            stack._db_resources = dict(rows)  # or Heat would read them again
        stack.resources  # noqa: B018 (Heat builds them once, so that must happen before the stack gets another definition)
        return rows

    def _existing(self, name: str) -> Resource | None:
        old = self.current._resource_from_db_resource(self._rows[name], self._old_definitions)
        if old is not None and name not in self.current:  # left behind by a failed update
            self.current.dependencies  # noqa: B018 (built now, while the stack is still consistent)
            self.current.resources[name] = old
        return old

    def _forecast_deletion(self, name: str) -> None:
        old = self._existing(name)
        if old is not None:
            self.actions[DELETED].append(name)
            self._list_contents(old, None)

    def _forecast(self, new: Resource) -> str:
        unknowns = self.dry_run.unknowns
        old = self._existing(new.name) if new.name in self._rows else None
        data: predictions.Unchanged
        if old is None or old.action == old.INIT:
            action, data = ADDED, predictions.New(new, unknowns)
            self._list_contents(None, new)
        else:
            try:
                action, data = self._forecast_update(old, new)
            except (UpdateReplace, ValueError) as error:  # a ValueError: it names what does not exist yet
                cloud_errors.raise_if_outage(error)
                action, data = REPLACED, predictions.New(old, unknowns)
                self._list_contents(old, new)

        _set_data(self.updated.defn, {new.name: data})
        if old is not None:
            # Convergence resolves the old definition's metadata with the new data, and the legacy engine with the old.
            past = data if self.current.convergence else predictions.Unchanged(old, unknowns)
            for definition in (self.current.defn, *self._old_definitions.values()):
                _set_data(definition, {new.name: past})
        return action

    def _forecast_update(self, old: Resource, new: Resource) -> tuple[str, predictions.Unchanged]:
        unknowns = self.dry_run.unknowns
        if old.external_id != new.external_id or not (type(old) is type(new) or old.check_is_substituted(type(new))):
            raise UpdateReplace(old)
        if new.name in self.retired:
            raise UpdateReplace(old)
        if old.external_id:
            return UNCHANGED, predictions.Unchanged(old, unknowns)

        before = old.frozen_definition()
        after, uncertain = _known_part(new.t, before, unknowns)
        # Convergence passes --converge only to the resources that depend on no other.
        waits = self.current.convergence and ordering.stock_requirements(self.updated.dependencies, new)
        old.converge = self.updated.converge and not waits
        # _previous_definition swaps in any definition. A worker has the new one while it updates.
        with self.current._previous_definition(self.updated.defn):
            after_props, before_props = old._prepare_update_props(after, before)
            updates = old.preview_update(after, before, after_props, before_props, None)
            changed = set(old.update_template_diff_properties(after_props, before_props)) if updates else set()
            uncertain &= set(after_props)
            # The update refuses any change to an immutable property, so that replaces nothing.
            immutable = {key for key in uncertain if after_props.props[key].immutable()}
            self._refuse_new_ids(new, immutable)
            uncertain -= immutable
            if uncertain and _might_be_replaced(old, uncertain, changed, after_props, before_props):
                raise UpdateReplace(old)
            changed |= uncertain
            if isinstance(old, StackResource) and self._needs_contents(old) and old.nested() is not None:
                return UPDATED, self._forecast_nested(old, new, changed)
        if updates or changed:
            return UPDATED, predictions.Updated(old, unknowns, changed)
        return UNCHANGED, predictions.Unchanged(old, unknowns)

    def _needs_contents(self, old: StackResource) -> bool:
        return self.dry_run.show_nested or self._readers.look_inside(old)

    @cached_property
    def _readers(self) -> Readers:
        # The old metadata is resolved too. The outputs of the top stack are no part of the answer.
        return Readers(self._templates, with_outputs=self.is_nested)

    def _refuse_new_ids(self, new: Resource, immutable: set[str]) -> None:
        """Raise what the update will, if one of these properties is the ID of a resource that is replaced or added."""
        written = references.raw_properties(new.t)
        made = {*self.actions[REPLACED], *self.actions[ADDED]}
        for key in sorted(immutable):
            is_an_id = getattr(written[key], "fn_name", None) in ("get_resource", "Ref")
            if is_an_id and references.depends_on(written[key]) & made:
                raise SureRefusal(exception.NotSupported(feature=f"Update to properties {key} of {new.name}"))

    def _forecast_nested(self, old: StackResource, new: StackResource, changed: set[str]) -> predictions.Unchanged:
        """Heat passes every update on to a nested stack. Return the data that its resource has afterwards."""
        unknowns, current = self.dry_run.unknowns, old.nested()
        try:
            old.properties = new.t.properties(old.properties_schema, old.context)
            old.update_policy = new.update_policy
            with self._without_dropped_resources():
                template, retired = next_template.of(old, changed)
            updated = _nested_stack(old, current.name, template)
            updated.parameters.set_stack_id(current.identifier())
            updated.converge = old.converge
            updated.resources  # noqa: B018 (raises if the template cannot be read with what is known)
        except UNREADABLE as error:
            cloud_errors.raise_if_outage(error)
            self.nested.append(_all_replaced(self.dry_run, current))
            return predictions.Updated(old, unknowns, changed)

        child = Forecast(self.dry_run, current, updated, retired, is_nested=True).run()
        updated.id = current.id  # only now, or its resources would have been loaded from the database
        self.nested.append(child)
        if isinstance(old, template_resource.TemplateResource):
            outputs = predictions.Outputs(old, unknowns, updated.defn)
        elif child.keeps_its_resources():
            outputs = predictions.SameMembers(old, unknowns, updated.defn)
        else:
            return predictions.Updated(old, unknowns, changed)
        return outputs if self.current.convergence else predictions.OldOrNewOutputs(outputs)

    @contextlib.contextmanager
    def _without_dropped_resources(self) -> Iterator[None]:
        """A group searches its stack for its launch configuration. A worker's stack has only what the update keeps."""
        resources = self.current.resources
        self.current._resources = {name: each for name, each in resources.items() if name in self.updated}
        try:
            yield
        finally:
            self.current._resources = resources

    def _list_contents(self, old: Resource | None, new: Resource | None) -> None:
        """Add the nested stacks of a resource that is deleted, of one that is created, or of both."""
        if not self.dry_run.show_nested:
            return
        if isinstance(old, StackResource) and old.nested() is not None:
            self.nested.append(Forecast(self.dry_run, old.nested(), None).run())
        if isinstance(new, StackResource):
            # What it will hold cannot be listed if that depends on an unknown value.
            with contextlib.suppress(*UNREADABLE):
                name = f"{new.stack.name}-{new.name}"
                added = _nested_stack(new, name, new.child_template())
                self.nested.append(Forecast(self.dry_run, None, added).run())


def _nested_stack(parent: StackResource, name: str, template: Template) -> Stack:
    """Heat would count the whole tree, by a query and an RPC, for a limit that validation has checked."""
    parent._validate_nested_resources = lambda template: None
    try:
        return parent._parse_nested_stack(name, template, parent.child_params())
    finally:
        del parent._validate_nested_resources


def _might_be_replaced(
    old: Resource, uncertain: set[str], changed: set[str], after: Properties, before: Properties
) -> bool:
    """Return whether a change to each property that cannot be known would replace a resource."""
    if not uncertain <= old.calc_update_allowed(after):
        return True
    return old.needs_replace(after) or old.needs_replace_with_prop_diff(uncertain | changed, after, before)


def _all_replaced(dry_run: DryRun, stack: Stack) -> Forecast:
    forecast = Forecast(dry_run, stack, None).run()
    for each in (forecast, *forecast.descendants()):
        each.actions[REPLACED], each.actions[DELETED] = each.actions[DELETED], []
    return forecast


def _known_part(
    definition: ResourceDefinition, before: ResourceDefinition, unknowns: predictions.Unknowns
) -> tuple[ResourceDefinition, set[str]]:
    """Resolve a definition, leaving the stored value in each property that cannot be known. Name those too."""
    stored = references.raw_properties(before)
    known, uncertain = {}, set()
    for key, written in references.raw_properties(definition).items():
        value, certain = unknowns.resolve(functools.partial(function.resolve, written, nullable=True))
        if not certain:
            uncertain.add(key)
            value = stored[key] if key in stored else Ellipsis
        if value is not Ellipsis:  # what an `if` without an else gives
            known[key] = value
    return definition.freeze(properties=known), uncertain


def _set_data(definition: StackDefinition, data: dict[str, predictions.Unchanged], replace: bool = False) -> None:
    """Heat's own update_resource_data scans the whole template on each call."""
    if replace:
        definition._resource_data.clear()
        definition._resources.clear()
    definition._resource_data.update(data)
    for name in data:
        definition._resources.pop(name, None)
