# SPDX-License-Identifier: Apache-2.0
"""When a server, a nested stack or a group's member is replaced, its successor gets the addresses that both pin.

Symptom: "IP address already allocated", and the old server has lost its port, which going back does not return.
Cause: Heat makes the new resource while the old one has the address, and undoes no detach after a failure.

Nothing is taken from a resource that works, unless the template consents. What is taken is saved in the old
resource's data. It goes back if the successor fails, and whenever an update keeps the old resource after all.
"""

from __future__ import annotations

import contextlib
import functools
from typing import TYPE_CHECKING, Any, Callable, Mapping

from heat.common import exception
from heat.engine import resource

from heat_fixes import Fix, FixLog, Origin, passive, runs, stand_ins
from heat_fixes.fixes.pass_on_addresses import consent, findings, loans, lost_replies, needs, restoring, taking
from heat_fixes.helpers import database, failures, given_ports, groups, lookups, port_addresses, succession

if TYPE_CHECKING:
    from heat_fixes.heat_classes import RequestContext, Resource, ResourceDefinition, Row, Server, Stack

LOG = FixLog("pass_on_addresses")


class Takes(resource.Resource):
    """A resource that takes what it pins from its predecessor, or from a server that Heat has detached it from."""

    def handle_create(self) -> Any:
        wanted = _needs(self, self.properties)
        claims = _claims(self, wanted, functools.partial(consent.right_of_new, self))
        is_allowed = all(consent.allows(self, claim) for claim in claims)
        _take(self, [claim for claim in claims if is_allowed or claim.need.kind == needs.FLOATING_IP])
        lost_replies.note(self, wanted)
        # Without consent it still succeeds if Heat deletes the old resource while it retries this one.
        with contextlib.nullcontext() if is_allowed else consent.naming_the_mark():
            result = super().handle_create()
        lost_replies.REQUESTS.clear(self)
        return result

    def handle_delete(self) -> Any:
        lost_replies.collect(self)
        if consent.HAS_TAKEN in self.data():
            _give_back_what_was_taken_too_late(self)
        return super().handle_delete()

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: dict[str, Any]) -> Any:
        if prop_diff and self.root_stack_id and loans.lenders(self.root_stack_id):
            right = functools.partial(consent.right_to_what_heat_detached, self)
            _take(self, _claims(self, _needs(self, prop_diff), right))
        return super().handle_update(json_snippet, tmpl_diff, prop_diff)


class Lends(Takes, failures.Repairable):
    """A resource that gets back what was taken from it, when an update keeps it after all."""

    @passive
    def _needs_update(self, *args: Any, **kwargs: Any) -> bool:
        if loans.of(self):
            self._is_in_doubt = True
        return super()._needs_update(*args, **kwargs)

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: dict[str, Any]) -> Any:
        given_up = _given_up(self, prop_diff)
        for loan in loans.of(self):
            if loan.port["id"] not in given_up:
                port_id = restoring.restore(self, loan, lambda row, _: succession.successor(self, row))
                loans.forget(self, port_id)
        return super().handle_update(json_snippet, tmpl_diff, prop_diff)

    def _update_stored_properties(self) -> None:
        """Heat calls this once an update has succeeded. Until then, another resource may take what that gives up."""
        super()._update_stored_properties()
        for loan in loans.of(self):
            loans.forget(self, loan.port["id"])


class LendingPort(Lends):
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
                loans.note(self, port, None)
        super().prepare_for_replace()


class LendingServer(Lends):
    """A server. Heat detaches its ports in order to replace it."""

    def needs_replace_failed(self) -> bool:
        if runs.is_real(self.stack):
            lost_replies.collect(self)
        return super().needs_replace_failed()

    def prepare_for_replace(self) -> None:
        if self.resource_id and _is_convergence_update(self):
            for port in lookups.ports(self, device_id=self.resource_id):
                loans.note(self, port, succession.Place(self.stack.id, self.name), by_heat=True)
        super().prepare_for_replace()

    def attach_ports(self, server: Server) -> None:
        """Heat calls this in a rollback, just before `update`. It fails on a port that is gone, stripped or back."""
        if not (self.stack.convergence and loans.of(self)):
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
    """This comes before the stack is marked as failed, so that whoever sees that finds the old resource wired."""
    with LOG.guard(stack):
        failed = database.resource_row(rsrc_id) if is_update and stack.action != stack.CHECK else None
        if failed:
            for row in loans.lenders(failed.root_stack_id):
                if not succession.is_at_or_below(row, failed):
                    _give_back(cnxt, row, failed)
    return original(checker, cnxt, is_update, rsrc_id, stack, *args, **kwargs)


def _give_back(context: RequestContext, row: Row, failed: Row) -> None:
    """The records stay, for the rollback that may follow, and in case the cloud refuses a step."""
    place = succession.Place(failed.stack_id, failed.name)

    def right(other: Row, port: Mapping[str, Any]) -> succession.Place | None:
        return place if succession.is_at_or_below(other, failed) else None

    with contextlib.suppress(exception.NotFound), succession.loaded(context, row) as lender:
        for loan in loans.of(lender):
            if loan.successor == list(place):
                with failures.undoing(LOG, lender, "give its port back"):
                    restoring.restore(lender, loan, right)


def _give_back_what_was_taken_too_late(taker: Resource) -> None:
    """A rollback may have passed the old resource just before its successor took from it, and will not come back."""
    places = succession.places(taker.stack.id, taker.name)

    def right(other: Row, port: Mapping[str, Any]) -> succession.Place | None:
        return places[-1] if other.id == taker.id else None

    for row in loans.lenders(taker.root_stack_id):
        if row.id == taker.id or not succession.is_up_to_date(taker.context, row):
            continue
        with contextlib.suppress(exception.NotFound), succession.loaded(taker.context, row) as lender:
            for loan in loans.of(lender):
                if loan.successor and succession.Place(*loan.successor) in places:
                    loans.forget(lender, restoring.restore(lender, loan, right))


def _needs(new: Resource, properties: Any) -> list[needs.Need]:
    wanted = needs.of(new, properties)
    return wanted if wanted and _is_convergence_update(new) else []


def _claims(new: Resource, wanted: list[needs.Need], right: taking.Right) -> list[taking.Claim]:
    lost_replies.clear_the_way(new, wanted)
    return list(taking.claims(new, wanted, right))


def _take(new: Resource, claims: list[taking.Claim]) -> None:
    for claim in claims:
        if claim.need.kind != needs.FLOATING_IP:
            new.data_set(consent.HAS_TAKEN, "true")
        taking.take(new, claim)


def _given_up(lender: Resource, prop_diff: Mapping[str, Any]) -> set[str]:
    """Return the saved ports that an update would take from a resource anyway. Another may have them by now."""
    saved = [loan.port for loan in loans.of(lender)]
    if saved and "networks" in prop_diff:
        before = port_addresses.match_networks(lender.properties["networks"] or (), saved)
        after = port_addresses.match_networks(prop_diff["networks"] or (), saved)
        return set(before.values()) - set(after.values())
    if prop_diff.get("fixed_ips"):
        return {port["id"] for port in saved if lookups.port(lender, port["id"])}
    return set()


def _is_convergence_update(subject: Resource) -> bool:
    return bool(subject.stack.convergence) and succession.may_have_a_predecessor(subject)


def _old_server_keeps_its_own_port() -> bool:
    server = stand_ins.resource("OS::Nova::Server", flavor="f")
    server.resource_id = "server"
    server._data_update_ports("port", "add")
    server.prepare_for_replace()
    return not (server.client().delete_port.called or server.client().update_port.called)


FIX = Fix(
    "A replaced server, nested stack or member passes on its pinned addresses, and gets them back after a failure.",
    origin=Origin("A replacement cannot get the addresses that its predecessor has"),
    mixins={
        "OS::Neutron::Port": LendingPort,
        given_ports.SERVER: LendingServer,
        "AWS::EC2::NetworkInterface": Lends,
        given_ports.INSTANCE: Lends,
        "OS::Neutron::FloatingIPAssociation": Takes,
        "OS::Neutron::RouterInterface": Takes,
        "OS::Neutron::Trunk": Takes,
        "OS::Nova::FloatingIPAssociation": Takes,
    },
    wrappers={"heat.engine.check_resource:CheckResource._handle_resource_failure": give_back_after_failure},
    requires=[consent, failures, restoring],
    needed=_old_server_keeps_its_own_port,
    convergence_only=True,
    findings=findings.FINDINGS,
    probes="heat_fixes.probes.pass_on_addresses:PROBES",
)
