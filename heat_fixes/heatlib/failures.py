# SPDX-License-Identifier: Apache-2.0
"""Fail a resource with the cloud's reason, and have its next update compare it with the cloud.

Heat acts on the difference between two templates. After a failure, going back shows none, although half of the
work may be done. So a resource that has entries in the `journal` is updated all the same.
"""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Iterator, Mapping, TypeVar

from heat.common import exception
from oslo_db import exception as db_exception

from heat_fixes import FixLog, cloud_errors, passive, runs
from heat_fixes.heatlib import journal, marks
from heat_fixes.heatlib.classes import Properties, Resource, ResourceDefinition

REQUIRES = [
    "heat.engine.properties:Properties.props",
    "heat.engine.resource:Resource._action_recorder",
    "heat.engine.resource:Resource.always_replace_on_check_failed",
]
Mixin = TypeVar("Mixin", bound=type)


def repairs(*subjects: journal.Subject) -> Callable[[Mixin], Mixin]:
    """Name the entries from which a `Repairable` mixin repairs its resource. It leaves those of other fixes alone."""

    def declare(mixin: Mixin) -> Mixin:
        _SUBJECTS[mixin] = subjects
        return mixin

    return declare


_SUBJECTS: dict[type, tuple[journal.Subject, ...]] = {}


def _subjects_of(resource: Resource) -> list[journal.Subject]:
    return [subject for base in type(resource).__mro__ for subject in _SUBJECTS.get(base, ())]


class Repairable(Resource):
    """The base of a mixin whose `handle_update` must run after a failure, even if no property differs."""

    # Heat has overwritten the state by the time of handle_update, which reads these.
    _needs_repair = False
    _failed_action: str | None = None

    @passive
    def _needs_update(self, *args: Any, **kwargs: Any) -> bool:
        differs = super()._needs_update(*args, **kwargs)
        if self.status == self.FAILED and self.action in (self.CREATE, self.UPDATE, self.DELETE):
            self._failed_action = self.action
        has_failed = self._failed_action or self.state == (self.CHECK, self.FAILED)
        if has_failed or any(subject.of(self) for subject in _subjects_of(self)):
            self._needs_repair = True
        return differs or (self._needs_repair and is_idle(self))

    def _update_stored_properties(self) -> None:
        """Heat calls this once an update has succeeded."""
        super()._update_stored_properties()
        for subject in _subjects_of(self):
            if not subject.outlives_success:
                subject.clear(self)


class KeptUnlessBroken(Repairable):
    """The base of a mixin whose `needs_replace_failed` decides after a failed check too. Heat would not ask it."""

    always_replace_on_check_failed = False

    @passive
    def _needs_update(self, *args: Any, **kwargs: Any) -> bool:
        self.always_replace_on_check_failed = marks.is_unhealthy(self)
        return super()._needs_update(*args, **kwargs)


class MayBeDeletedFirst(Resource):
    """The base of a mixin. Its row still says COMPLETE then, so going back would find nothing to do."""

    @passive
    def needs_replace(self, after_props: Properties) -> bool:
        # The cloud may have refused the deletion.
        return bool(journal.DELETED.of(self) and self.needs_replace_failed()) or super().needs_replace(after_props)


def new_properties(resource: Resource, after: ResourceDefinition) -> Properties:
    """Return the properties that an update is to give a resource, with its names looked up."""
    properties = after.properties(resource.properties_schema, resource.context)
    resource.translate_properties(properties)
    return properties


def with_unfinished_changes(
    resource: Resource, after: ResourceDefinition, prop_diff: Mapping[str, Any], live: Callable[[], Mapping[str, Any]]
) -> dict[str, Any]:
    """Return the properties that are to change, with those that an unfinished update may have changed.

    One that the template leaves unset gets back what the cloud had. `live` reads that, by the properties' names.
    """
    earlier = journal.PROPERTIES.of(resource)
    newly_set = [key for key in prop_diff if resource.properties[key] is None]
    now = live() if earlier or newly_set else {}
    journal.PROPERTIES.record_each(
        resource, [(key, {"value": now[key]} if key in newly_set and key in now else None) for key in prop_diff]
    )
    changes = dict(prop_diff)
    wanted = new_properties(resource, after) if earlier else {}
    for key, had in earlier:
        if wanted[key] is None and had is None:
            continue
        value = _unless_gone(wanted, key, had["value"]) if wanted[key] is None else wanted[key]
        if key in changes or key not in now or now[key] != value:
            changes[key] = value
    return changes


def _unless_gone(properties: Properties, key: str, value: Any) -> Any:
    """The failed update may have deleted the port or the pool that a property led to."""
    try:
        return properties.props[key].get_value(value, validate=True) if isinstance(value, str) else value
    except exception.StackValidationFailed as refusal:
        cloud_errors.raise_if_outage(refusal)
        return None


def is_idle(subject: Resource) -> bool:
    """Another worker may have a resource that is in progress. If its engine is dead, Heat fails it and asks again."""
    return bool(subject.status != subject.IN_PROGRESS)


@contextlib.contextmanager
def failing_the_update(log: FixLog, subject: Resource) -> Iterator[None]:
    """Fail the resource on an error. Heat does not do that itself before it calls `handle_update`."""
    try:
        with _hiding_own_errors(log, subject):
            yield
    except Exception as error:
        if not runs.is_real(subject.stack):
            raise
        if subject.status != subject.COMPLETE:  # one that is marked unhealthy must stay so
            raise exception.ResourceFailure(error, subject, subject.UPDATE) from error
        with subject._action_recorder(subject.UPDATE):
            raise


@contextlib.contextmanager
def _hiding_own_errors(log: FixLog, subject: Resource) -> Iterator[None]:
    """The message of a mistake in a fix may quote a hidden parameter. Heat's own, about a template, is passed on."""
    try:
        yield
    except (exception.HeatException, ValueError):
        raise
    except Exception as error:
        with log.guard(subject, "failing the update"):
            raise
        raise exception.Error(f"{log.fix} met a {type(error).__name__}. The engine's log says where.") from None


@contextlib.contextmanager
def undoing(log: FixLog, subject: Resource, step: str) -> Iterator[None]:
    """Try to undo a step after a failure. Log an error here, so that it does not hide the first one."""
    with log.guard(subject, "going on to the failure"):
        try:
            yield
        except Exception as error:
            # The last is raised if the resource has just been deleted.
            is_expected = isinstance(error, (exception.HeatException, db_exception.DBReferenceError))
            if not (is_expected or cloud_errors.is_from_the_cloud(error)):
                raise
            log.postponed(subject, step, error)
