# SPDX-License-Identifier: Apache-2.0
"""A replaced server, nested stack or member passes on its pinned addresses, and gets them back after a failure.

Symptom: "IP address already allocated", and the old server has lost its port, which going back does not return.
Cause: Heat makes the new resource while the old one has the address, and undoes no detach after a failure.

Nothing is taken from a resource that works, unless the template consents. What is taken is saved in the old
resource's data. It goes back if the successor fails, and whenever an update keeps the old resource after all.
"""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable, Mapping

from heat_fixes import Fix, FixLog, Origin, passive, runs, stand_ins
from heat_fixes.fixes.network.pass_on_addresses import (
    consent,
    giving_back,
    lost_replies,
    pins,
    saved_state,
    scan,
    transfers,
)
from heat_fixes.heatlib import database, failures, groups, marks, replacements
from heat_fixes.heatlib.classes import RequestContext, Resource, ResourceDefinition, Server, Stack
from heat_fixes.heatlib.ports import given_ports, lookups, port_addresses

LOG = FixLog("pass_on_addresses")


class TakesPins(Resource):
    """A resource that takes what it pins from its predecessor, or from a server that Heat has detached it from."""

    def handle_create(self) -> Any:
        wanted = _pins(self, self.properties)
        planned = _plan(self, wanted, functools.partial(consent.place_that_succeeds, self))
        is_allowed = all(consent.is_given(self, transfer) for transfer in planned)
        _take(self, [transfer for transfer in planned if is_allowed or transfer.pin.kind == pins.FLOATING_IP])
        lost_replies.note(self, wanted)
        # Without consent it still succeeds if Heat deletes the old resource while it retries this one.
        with contextlib.nullcontext() if is_allowed else consent.with_hint():
            result = super().handle_create()
        lost_replies.REQUESTS.clear(self)
        return result

    def handle_delete(self) -> Any:
        lost_replies.clean_up(self)
        if marks.HAS_TAKEN in self.data():
            giving_back.before_deletion(self)
        return super().handle_delete()

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: dict[str, Any]) -> Any:
        if prop_diff and self.root_stack_id and saved_state.owners(self.root_stack_id):
            may_take = functools.partial(consent.place_if_detached, self)
            _take(self, _plan(self, _pins(self, prop_diff), may_take))
        return super().handle_update(json_snippet, tmpl_diff, prop_diff)


class RestoresPorts(TakesPins, failures.Repairable):
    """A resource that gets back what was taken from it, when an update keeps it after all."""

    @passive
    def _needs_update(self, *args: Any, **kwargs: Any) -> bool:
        if saved_state.of(self):
            self._needs_repair = True
        return super()._needs_update(*args, **kwargs)

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: dict[str, Any]) -> Any:
        given_up = _given_up(self, prop_diff)
        for state in saved_state.of(self):
            if state.port["id"] not in given_up:
                port_id = giving_back.restore(self, state, lambda row, _: replacements.successor(self, row))
                saved_state.forget(self, port_id)
        return super().handle_update(json_snippet, tmpl_diff, prop_diff)

    def _update_stored_properties(self) -> None:
        """Heat calls this once an update has succeeded. Until then, another resource may take what that gives up."""
        super()._update_stored_properties()
        for state in saved_state.of(self):
            saved_state.forget(self, state.port["id"])


class RestoredPort(RestoresPorts):
    """A port. Heat strips it in order to replace it, and undoes that only in a rollback."""

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: dict[str, Any]) -> Any:
        # Heat sets the tags after it has created the port, and keeps a port that failed in between.
        tags = json_snippet.properties(self.properties_schema, self.context)[self.TAGS]
        if self._failed_action and tags:
            prop_diff[self.TAGS] = tags
        return super().handle_update(json_snippet, tmpl_diff, prop_diff)

    def prepare_for_replace(self) -> None:
        is_kept_after_a_failure = not groups.always_replaced(self._stored_properties_data)
        if self.resource_id and is_kept_after_a_failure and _is_convergence_update(self):
            port = lookups.port(self, self.resource_id)
            if port:
                saved_state.save(self, port, None)
        super().prepare_for_replace()


class RestoredServer(RestoresPorts):
    """A server. Heat detaches its ports in order to replace it."""

    def needs_replace_failed(self) -> bool:
        if runs.is_real(self.stack):
            lost_replies.clean_up(self)
        return super().needs_replace_failed()

    def prepare_for_replace(self) -> None:
        if self.resource_id and _is_convergence_update(self):
            for port in lookups.ports(self, device_id=self.resource_id):
                saved_state.save(self, port, replacements.Place(self.stack.id, self.name), by_heat=True)
        super().prepare_for_replace()

    def attach_ports(self, server: Server) -> None:
        """Heat calls this in a rollback, just before `update`. It fails on a port that is gone, stripped or back."""
        if not (self.stack.convergence and saved_state.of(self)):
            super().attach_ports(server)

    def calculate_networks(self, old_nets: Any, new_nets: Any, ifaces: Any, *args: Any, **kwargs: Any) -> Any:
        """A port that was made again is attached already, although the stored properties have its old ID."""
        removed, added = super().calculate_networks(old_nets, new_nets, ifaces, *args, **kwargs)
        attached = {each.port_id for each in ifaces or ()} - set(removed)
        return removed, [each for each in added if each["port_id"] not in attached]


def give_back_after_failure(
    original: Callable[..., Any],
    checker: Any,
    cnxt: RequestContext,
    is_update: bool,
    rsrc_id: int,
    stack: Stack,
    *args: Any,
    **kwargs: Any,
) -> Any:
    """Run before the stack is marked as failed, so that the old resource has its ports by then."""
    with LOG.guard(stack):
        failed = database.resource_row(rsrc_id) if is_update and stack.action != stack.CHECK else None
        if failed:
            giving_back.after_failure(cnxt, failed)
    return original(checker, cnxt, is_update, rsrc_id, stack, *args, **kwargs)


def _pins(new: Resource, properties: Any) -> list[pins.Pin]:
    wanted = pins.of(new, properties)
    return wanted if wanted and _is_convergence_update(new) else []


def _plan(new: Resource, wanted: list[pins.Pin], may_take: transfers.MayTake) -> list[transfers.Transfer]:
    lost_replies.clean_up_others(new, wanted)
    return list(transfers.plan(new, wanted, may_take))


def _take(new: Resource, planned: list[transfers.Transfer]) -> None:
    for transfer in planned:
        if transfer.pin.kind != pins.FLOATING_IP:
            new.data_set(marks.HAS_TAKEN, "true")
        transfers.carry_out(new, transfer)


def _given_up(old: Resource, prop_diff: Mapping[str, Any]) -> set[str]:
    """Return the saved ports that an update would take from a resource anyway. Another may have them by now."""
    saved = [state.port for state in saved_state.of(old)]
    if saved and "networks" in prop_diff:
        before = port_addresses.match_networks(old.properties["networks"] or (), saved)
        after = port_addresses.match_networks(prop_diff["networks"] or (), saved)
        return set(before.values()) - set(after.values())
    if prop_diff.get("fixed_ips"):
        return {port["id"] for port in saved if lookups.port(old, port["id"])}
    return set()


def _is_convergence_update(subject: Resource) -> bool:
    return bool(subject.stack.convergence) and replacements.may_have_a_predecessor(subject)


def _old_server_keeps_its_own_port() -> bool:
    server = stand_ins.resource("OS::Nova::Server", flavor="f")
    server.resource_id = "server"
    server._data_update_ports("port", "add")
    server.prepare_for_replace()
    return not (server.client().delete_port.called or server.client().update_port.called)


FIX = Fix(
    __doc__,
    origin=Origin("A replacement cannot get the addresses that its predecessor has"),
    mixins={
        "OS::Neutron::Port": RestoredPort,
        given_ports.SERVER: RestoredServer,
        "AWS::EC2::NetworkInterface": RestoresPorts,
        given_ports.INSTANCE: RestoresPorts,
        "OS::Neutron::FloatingIPAssociation": TakesPins,
        "OS::Neutron::RouterInterface": TakesPins,
        "OS::Neutron::Trunk": TakesPins,
        "OS::Nova::FloatingIPAssociation": TakesPins,
    },
    wrappers={"heat.engine.check_resource:CheckResource._handle_resource_failure": give_back_after_failure},
    needed=_old_server_keeps_its_own_port,
    convergence_only=True,
    findings=scan.FINDINGS,
    # A server has its ports back before they compare its networks.
    runs_before=["ports_after_server", "retired_image", "true_addresses"],
    changes=[
        "A server whose replacement has failed gets its ports back.",
    ],
)
