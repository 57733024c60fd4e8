# SPDX-License-Identifier: Apache-2.0
"""Stop waiting for a script when its update has been cancelled, and say what a deletion waits for."""

from __future__ import annotations

from typing import Any, Callable

from heat_fixes import FixLog, cloud_errors, passive
from heat_fixes.heatlib import database, journal, rows, stock
from heat_fixes.heatlib.classes import RequestContext, Resource
from heat_fixes.heatlib.ports import lookups

LOG = FixLog("guest_signals")
TYPES = ("OS::Heat::SoftwareDeployment", "OS::Heat::StructuredDeployment")
_DEPLOYMENT = "heat.engine.resources.openstack.heat.software_deployment:SoftwareDeployment."
REQUIRES = [
    "heat.engine.service:EngineService._get_stack",
    _DEPLOYMENT + "_get_derived_config_id",
    _DEPLOYMENT + "_handle_cancel",
]
POLLS_BETWEEN_LOOKS = 30


class CanBeCancelled(Resource):
    """A deployment. Any other update that overtakes it waits for its script, as on stock Heat."""

    _polls = 0

    def handle_preempt(self) -> None:
        if _is_cancelled(self):
            LOG.changed(self, "stops waiting for its script, since the update was cancelled")
            self._handle_cancel()
        super().handle_preempt()

    def needs_replace_failed(self) -> bool:
        """A replacement would run the scripts for CREATE and DELETE, which a rollback on stock Heat does not."""
        return not _has_failed_by_cancellation(self) and super().needs_replace_failed()

    @passive
    def _needs_update(self, *args: Any, **kwargs: Any) -> bool:
        """The guest has the cancelled config, although Heat has stored the properties from before that."""
        return super()._needs_update(*args, **kwargs) or _has_failed_by_cancellation(self)

    def check_delete_complete(self, sd: Any = None) -> Any:
        is_complete = super().check_delete_complete(sd)
        if not is_complete and self._polls % POLLS_BETWEEN_LOOKS == 0:
            _say_if_the_server_is_not_running(self, sd["server_id"])
        self._polls += 1
        return is_complete


def _say_if_the_server_is_not_running(deployment: Resource, server_id: str) -> None:
    try:
        server = lookups.server(deployment, server_id)
    except Exception as error:
        if cloud_errors.is_from_the_cloud(error):  # the deletion needs no event
            return
        raise
    if server is not None and server.status != "ACTIVE":
        LOG.changed(
            deployment,
            f"waits for server {server.id} to run its DELETE script, and that server is {server.status}."
            " To go on, start the server, or delete it",
        )


def _is_cancelled(deployment: Resource) -> bool:
    """Each action of a deployment has a config of its own, so an entry holds only for the one that was running."""
    cancelled = journal.CANCELLED.items(deployment)
    return bool(cancelled) and deployment._get_derived_config_id() in cancelled


def _has_failed_by_cancellation(deployment: Resource) -> bool:
    return deployment.state == (deployment.UPDATE, deployment.FAILED) and _is_cancelled(deployment)


def _note_the_cancellation(
    original: Callable[..., None], service: Any, context: RequestContext, stack_identity: Any, *args: Any, **kwargs: Any
) -> None:
    """Only a user cancels a top stack. Heat cancels nested ones whenever an update overtakes another."""
    top = service._get_stack(context, stack_identity)
    if top.convergence and not top.owner_id and (top.action, top.status) == ("UPDATE", "IN_PROGRESS"):
        with LOG.guard(top):
            for row in database.rows_in_progress(top.id):
                resource = rows.load(context, row) if row.physical_id and row.action != "DELETE" else None
                if resource is not None and stock.type_of(type(resource)) in TYPES:
                    journal.CANCELLED.record(resource, resource._get_derived_config_id())
    original(service, context, stack_identity, *args, **kwargs)


WRAPPERS: dict[str, Callable[..., Any]] = {
    "heat.engine.service:EngineService.stack_cancel_update": _note_the_cancellation
}
