# SPDX-License-Identifier: Apache-2.0
"""Clear a floating IP, unless it has moved on or another resource wants it where it is."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

from neutronclient.common import exceptions as neutron_errors
from oslo_utils import netutils

from heat_fixes import FixLog
from heat_fixes.heatlib import gate, verdicts
from heat_fixes.heatlib.classes import Resource
from heat_fixes.heatlib.ports import associations, lookups

LOG = FixLog("own_associations")
PRECONDITION_FAILED = 412


def release(owner: Resource, floating_ip: str, targets: Sequence[str]) -> None:
    """Clear a floating IP, given by its ID or address, if it leads to one of some ports or servers."""
    for live in _associated(owner, floating_ip):
        spellings = _spellings_of_its_port(owner, live)
        if set(spellings).isdisjoint(targets) or _has_other_claimant(owner, live, spellings):
            LOG.changed(owner, "leaves a floating IP that is no longer its own")
        elif not _move_unless_changed(owner, live, _as_its_earlier_owner_wants(owner, live)):
            release(owner, floating_ip, targets)
        elif _has_other_claimant(owner, live, spellings):  # it came meanwhile, and may have found nothing to do
            as_before = {key: live[key] for key in ("port_id", "fixed_ip_address")}
            gate.move_floating_ip(verdicts.on_undoing(owner), live["id"], as_before)


def was_made_by_hand(new: Resource, link: associations.Link) -> bool:
    """Return whether a floating IP leads to its target already, and not through another resource."""
    for live in _associated(new, link.floating_ip):
        spellings = _spellings_of_its_port(new, live)
        if link.target in spellings:
            return all(row.id == new.id for row in associations.claimants(new.root_stack_id, live, spellings))
    return False


def _associated(owner: Resource, floating_ip: str) -> list[Any]:
    key = "floating_ip_address" if netutils.is_valid_ip(floating_ip) else "id"
    return [each for each in lookups.floating_ips(owner, **{key: floating_ip}) if each["port_id"]]


def _spellings_of_its_port(owner: Resource, live: Mapping[str, Any]) -> list[str]:
    spellings = [live["port_id"]]
    for port in lookups.ports(owner, id=live["port_id"]):
        spellings += filter(None, [port["device_id"], port["name"]])
    return spellings


def _has_other_claimant(owner: Resource, live: Mapping[str, Any], spellings: list[str]) -> bool:
    """One example is the same association under a new name."""
    rows = associations.claimants(owner.root_stack_id, live, spellings)
    return any(row.id != owner.id and row.action != "DELETE" for row in rows)


def _as_its_earlier_owner_wants(owner: Resource, live: Mapping[str, Any]) -> dict[str, Any]:
    """An association that is abandoned may have taken its floating IP from one that stays, and sees no change."""
    if owner.action == owner.DELETE and owner.stack.action != owner.stack.DELETE:
        for row, link in associations.claims(owner.root_stack_id, live):
            if row.id < owner.id and row.status == "COMPLETE":
                ports = lookups.ports(owner, id=link.target) or lookups.ports(owner, device_id=link.target)
                for port in ports:
                    if port["fixed_ips"] and not lookups.floating_ips(owner, port_id=port["id"]):
                        return {"port_id": port["id"], "fixed_ip_address": link.fixed_address}
    return {"port_id": None}


def _move_unless_changed(owner: Resource, live: Mapping[str, Any], association: dict[str, Any]) -> bool:
    """Two associations that swap their floating IPs run at the same moment."""
    try:
        gate.move_floating_ip(
            verdicts.on_its_own(owner), live["id"], association, revision_number=live.get("revision_number")
        )
    except neutron_errors.NeutronClientException as refusal:
        if refusal.status_code != PRECONDITION_FAILED:
            raise
        return False
    return True
