# SPDX-License-Identifier: Apache-2.0
"""A replaced server, nested stack or member passes on its pinned addresses, and gets them back after a failure.

Symptom: "IP address already allocated", and the old server has lost its port, which going back does not return.
Cause: Heat makes the new resource while the old one has the address, and undoes no detach after a failure.

What Heat has not detached itself is taken only with consent. The old resource's port goes into the journal first. It
gets that back if the successor fails, and whenever an update keeps the old resource after all.
"""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Iterator, Mapping

from neutronclient.common import exceptions as neutron_errors
from novaclient import exceptions as nova_errors

from heat_fixes import Effect, Fix, FixLog, Origin, runs, stand_ins
from heat_fixes.fixes.network.pass_on_addresses import giving_back, lost_replies, pins, scan, transfers
from heat_fixes.heatlib import database, failures, groups, journal, removal, rows, upkeep, verdicts
from heat_fixes.heatlib.classes import RequestContext, Resource, ResourceDefinition, Server, Stack, Task
from heat_fixes.heatlib.ports import given_ports, lookups, port_addresses

LOG = FixLog("pass_on_addresses")


class TakesPins(Resource):
    """A resource that takes what it pins from its predecessor, or from a server that Heat has detached it from."""

    def action_handler_task(self, action: str, args: Any = None, action_prefix: str | None = None) -> Task:
        wanted = _pins(self, self.properties) if action == self.CREATE else []
        planned = _plan(self, wanted)
        refusal = next((verdict for verdict, _ in planned if not verdict.is_allowed), None)
        if refusal:
            planned = [(verdict, transfer) for verdict, transfer in planned if transfer.pin.kind == pins.FLOATING_IP]
        while not all(verdict.is_due() for verdict, _ in planned):
            yield
        for verdict, transfer in planned:
            if transfer.pin.kind != pins.FLOATING_IP:
                journal.TOOK_OVER.record(self)
            transfers.carry_out(verdict, transfer, removal.Plan(self, transfer.row).place)
        lost_replies.note(self, wanted)
        # After a refusal it still succeeds if Heat deletes the old resource while it retries this one.
        with _explaining(refusal) if refusal else contextlib.nullcontext():
            yield from super().action_handler_task(action, args, action_prefix)

    def handle_create(self) -> Any:
        result = super().handle_create()
        journal.FREE_PINS.clear(self)
        return result

    def handle_delete(self) -> Any:
        lost_replies.clean_up(self)
        if journal.TOOK_OVER.of(self):
            giving_back.before_deletion(self)
        return super().handle_delete()

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: dict[str, Any]) -> Any:
        """A resource that exists takes only what Heat has detached, which stock Heat would have left free."""
        if prop_diff and self.root_stack_id and any(journal.PORTS.owners(self.context, self.root_stack_id)):
            for verdict, transfer in _plan(self, _pins(self, prop_diff)):
                if verdict.is_allowed and transfers.is_detached_by_heat(self, transfer):
                    transfers.carry_out(verdict, transfer, rows.Place(self.stack.id, self.name))
        return super().handle_update(json_snippet, tmpl_diff, prop_diff)


@failures.repairs(journal.PORTS, journal.FREE_PINS)
class RestoresPorts(TakesPins, failures.Repairable):
    """A resource that gets back what was taken from it, when an update keeps it after all."""

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: dict[str, Any]) -> Any:
        # What the update gives up stays in the journal until it succeeds, since another resource may take that.
        given_up = _given_up(self, prop_diff)
        for port_id, saved in journal.PORTS.of(self):
            if port_id not in given_up:
                restored = giving_back.restore(self, saved, lambda row: removal.is_removed(self, row))
                journal.PORTS.forget(self, restored)
        return super().handle_update(json_snippet, tmpl_diff, prop_diff)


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
        if self.resource_id and is_kept_after_a_failure and rows.may_have_a_predecessor(self):
            port = lookups.port(self, self.resource_id)
            if port:
                transfers.save(self, port, successor=None)
        super().prepare_for_replace()


class RestoredServer(RestoresPorts):
    """A server. Heat detaches its ports in order to replace it."""

    def needs_replace_failed(self) -> bool:
        if runs.is_real(self.stack):
            lost_replies.clean_up(self)
        return super().needs_replace_failed()

    def prepare_for_replace(self) -> None:
        is_saved = self.resource_id and rows.may_have_a_predecessor(self)
        ports = lookups.ports(self, device_id=self.resource_id) if is_saved else []
        for port in ports:
            transfers.save(self, port, successor=rows.Place(self.stack.id, self.name))
        super().prepare_for_replace()
        # Heat detaches nothing from a server in ERROR.
        attached = [port["id"] for port in lookups.ports(self, device_id=self.resource_id)] if ports else []
        for port in ports:
            if port["id"] not in attached:
                transfers.save(self, port, **{transfers.DETACHED_BY_HEAT: True})

    def attach_ports(self, server: Server) -> None:
        """Heat calls this in a rollback, just before `update`. It fails on a port that is gone, stripped or back."""
        if not (self.stack.convergence and journal.PORTS.of(self)):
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
    return wanted if wanted and rows.may_have_a_predecessor(new) else []


def _plan(new: Resource, wanted: list[pins.Pin]) -> list[tuple[verdicts.Verdict, transfers.Transfer]]:
    lost_replies.clean_up_others(new, wanted)
    judged = [(transfers.judge(new, transfer), transfer) for transfer in transfers.in_the_way(new, wanted)]
    return [(verdict, transfer) for verdict, transfer in judged if verdict]


@contextlib.contextmanager
def _explaining(verdict: verdicts.Verdict) -> Iterator[None]:
    """Add the verdict to the cloud's refusal. That keeps its class, by which Heat decides whether to retry."""
    try:
        yield
    except neutron_errors.Conflict as refusal:
        raise type(refusal)(message=f"{refusal} {verdict.reason}", status_code=refusal.status_code) from refusal
    except (nova_errors.BadRequest, nova_errors.Conflict) as refusal:
        refusal.message = f"{refusal.message} {verdict.reason}"
        raise


def _given_up(old: Resource, prop_diff: Mapping[str, Any]) -> set[str]:
    """Return the saved ports that an update would take from a resource anyway. Another may have them by now."""
    saved = [port for _, port in journal.PORTS.of(old)]
    if saved and "networks" in prop_diff:
        before = port_addresses.match_networks(old.properties["networks"] or (), saved)
        after = port_addresses.match_networks(prop_diff["networks"] or (), saved)
        return set(before.values()) - set(after.values())
    if prop_diff.get("fixed_ips"):
        return {port["id"] for port in saved if lookups.port(old, port["id"])}
    return set()


def _old_server_keeps_its_own_port() -> bool:
    server = stand_ins.resource("OS::Nova::Server", flavor="f")
    server.resource_id = "server"
    server._data_update_ports("port", "add")
    server.prepare_for_replace()
    return not (server.client().delete_port.called or server.client().update_port.called)


FIX = Fix(
    __doc__,
    effect=Effect.TAKES_OUT,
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
    wrappers={
        **upkeep.WRAPPERS,
        "heat.engine.check_resource:CheckResource._handle_resource_failure": give_back_after_failure,
    },
    needed=_old_server_keeps_its_own_port,
    convergence_only=True,
    findings=scan.FINDINGS,
    # A server has its ports back before they compare its networks.
    runs_before=["ports_after_server", "retired_image", "true_addresses"],
    changes=[
        "A server whose replacement has failed gets its ports back.",
    ],
)
