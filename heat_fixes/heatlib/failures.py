# SPDX-License-Identifier: Apache-2.0
"""Fail a resource with the cloud's reason, and have its next update compare it with the cloud.

Heat acts on the difference between two templates. After a failure, going back shows none, although half of the
work may be done. So a fix notes what it is about to write, and drops the note once that has succeeded.
"""

from __future__ import annotations

import contextlib
from typing import Any, Iterator, Mapping

from heat.common import exception
from oslo_db import exception as db_exception
from oslo_serialization import jsonutils

from heat_fixes import FixLog, cloud_errors, passive, runs
from heat_fixes.heatlib import marks
from heat_fixes.heatlib.classes import Properties, Resource, ResourceDefinition

REQUIRES = [
    "heat.engine.resource:Resource._action_recorder",
    "heat.engine.resource:Resource.always_replace_on_check_failed",
]
PREFIX = "heat_fixes_attempted_"


class Attempts:
    """The writes that a resource has begun since its last success, oldest first. They are kept in its data."""

    def __init__(self, subject: str) -> None:
        self.key = PREFIX + subject

    def of(self, owner: Resource) -> list[Any]:
        return jsonutils.loads(owner.data().get(self.key, "[]"))

    def add(self, owner: Resource, attempt: Any) -> None:
        latest = jsonutils.loads(jsonutils.dumps(attempt))
        earlier = [each for each in self.of(owner) if each != latest]
        # It is made of properties, which may come from hidden parameters.
        owner.data_set(self.key, jsonutils.dumps([*earlier, latest]), redact=True)

    def clear(self, owner: Resource) -> None:
        """A create must call this. `Repairable` does it for an update."""
        if self.key in owner.data():
            owner.data_delete(self.key)


# Each is {"networks": the new property, "had": the IDs of the server's ports before}.
SERVER_NETWORKS = Attempts("networks")
CHANGED_PROPERTIES = Attempts("properties")  # each is a list of their names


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
        if has_failed or any(key.startswith(PREFIX) for key in self.data()):
            self._needs_repair = True
        return differs or (self._needs_repair and is_idle(self))

    def _update_stored_properties(self) -> None:
        """Heat calls this once an update has succeeded."""
        super()._update_stored_properties()
        for key in [key for key in self.data() if key.startswith(PREFIX)]:
            self.data_delete(key)


class KeptUnlessBroken(Repairable):
    """The base of a mixin whose `needs_replace_failed` decides after a failed check too. Heat would not ask it."""

    @passive
    def _needs_update(self, *args: Any, **kwargs: Any) -> bool:
        self.always_replace_on_check_failed = marks.is_unhealthy(self)
        return super()._needs_update(*args, **kwargs)


def new_properties(resource: Resource, after: ResourceDefinition) -> Properties:
    """Return the properties that an update is to give a resource, with its names looked up."""
    properties = after.properties(resource.properties_schema, resource.context)
    resource.translate_properties(properties)
    return properties


def with_unfinished_changes(
    resource: Resource, after: ResourceDefinition, prop_diff: Mapping[str, Any]
) -> dict[str, Any]:
    """Note which properties are about to change. Return them, and those that a failed update may have changed."""
    unfinished = {key for keys in CHANGED_PROPERTIES.of(resource) for key in keys}
    if prop_diff:
        CHANGED_PROPERTIES.add(resource, sorted(prop_diff))
    wanted = new_properties(resource, after) if unfinished else {}
    return {**{key: wanted[key] for key in unfinished}, **prop_diff}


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
