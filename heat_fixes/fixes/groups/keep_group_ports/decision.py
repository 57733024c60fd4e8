# SPDX-License-Identifier: Apache-2.0
"""Decide whether to keep a group's REPLACE_ALWAYS port. Nothing here asks Heat or the cloud.

Replacing a port also repairs it, by accident. So it is kept only if it is as good as a new one, and each server that
is to have it will get it.
"""

from __future__ import annotations

import dataclasses
from typing import NamedTuple, Sequence

KEEP, RESTORE_FIXED_IPS, ATTACH_AGAIN, REPLACE = "keep", "restore its fixed IPs", "attach it again", "replace"
NOVA_SERVER, EC2_INSTANCE, NO_SERVER = "a Nova server", "an EC2 instance", "no server"


class Decision(NamedTuple):
    action: str
    reason: str = ""  # why it is replaced


class LiveServer(NamedTuple):
    """What Nova says of a server."""

    status: str = "ACTIVE"
    is_locked: bool = False
    task: str | None = None

    @property
    def allows_attach(self) -> bool:
        """Nova attaches and detaches ports under the same conditions."""
        return self.status in ("ACTIVE", "PAUSED", "SHUTOFF") and not (self.is_locked or self.task)


@dataclasses.dataclass
class Holder:
    """The resource of the same top stack that has the port now, and what the update does to it."""

    kind: str = NOVA_SERVER
    is_unchanged: bool = False
    keeps_the_port: bool = False
    leaves: bool = False  # it is deleted or replaced
    live: LiveServer | None = None  # None if it is gone
    has_let_go: bool = False  # it is gone, and Neutron now shows the port as free

    @property
    def will_release(self) -> bool:
        return self.live is None or self.live.allows_attach or self.live.task == "deleting"


@dataclasses.dataclass
class Facts:
    """The defaults describe a healthy, unchanged port that nothing holds."""

    # From Heat:
    is_unhealthy: bool = False
    definition_changed: bool = False
    was_stripped_and_rolled_back: bool = False
    converge_would_detach_it: bool = False
    # From Neutron:
    is_gone_or_in_error: bool = False
    has_expected_fixed_ips: bool = True
    fixed_ips_can_be_restored: bool = False
    is_attached: bool = False
    # From the new templates, and from Nova:
    trunk_drops_it: bool = False
    holder: Holder | None = None
    servers_missing_it: Sequence[LiveServer | None] = ()  # they stay, and Heat believes that they have the port
    next_holders_take_it_over: bool = True


def decide(facts: Facts) -> Decision:
    if facts.is_unhealthy:
        return Decision(REPLACE, "it is unhealthy")
    if facts.definition_changed:
        return Decision(REPLACE, "its definition changed")
    if facts.was_stripped_and_rolled_back:
        return Decision(REPLACE, "it was stripped, and may have lost its floating IP")
    if facts.converge_would_detach_it:
        return Decision(REPLACE, "observing it would take it from its device")
    if facts.is_gone_or_in_error:
        return Decision(REPLACE, "it is gone or in ERROR")
    if not (facts.has_expected_fixed_ips or facts.fixed_ips_can_be_restored):
        return Decision(REPLACE, "it lacks an address that a new port would get")

    decision = _for_its_users(facts)
    if facts.has_expected_fixed_ips or decision.action == REPLACE:
        return decision
    if decision.action == ATTACH_AGAIN:
        return Decision(REPLACE, "it was stripped and detached")
    return Decision(RESTORE_FIXED_IPS)


def _for_its_users(facts: Facts) -> Decision:
    holder = facts.holder
    if facts.trunk_drops_it:
        return Decision(REPLACE, "its trunk goes, and would not release it")
    if facts.servers_missing_it and not (holder and holder.keeps_the_port):
        return _for_servers_missing_it(facts)
    if holder is None or holder.is_unchanged:
        return Decision(KEEP)

    if holder.kind == NO_SERVER:
        return Decision(REPLACE, "what holds it is no server, and would not release it")
    if holder.live is None:
        # An update starts at once to delete what it drops, if nothing refers to that.
        return Decision(KEEP) if holder.leaves and holder.has_let_go else Decision(REPLACE, "its server is gone")
    if holder.keeps_the_port and holder.kind == NOVA_SERVER and holder.live.status != "ERROR":
        return Decision(KEEP)  # if Heat replaces such a server, it detaches its ports first
    if not holder.will_release:
        return Decision(REPLACE, "its server may go, and Nova would not detach the port in its state")
    if not facts.next_holders_take_it_over:
        return Decision(REPLACE, "its next holder would not take it over")
    return Decision(KEEP)


def _for_servers_missing_it(facts: Facts) -> Decision:
    holder, (server, *others) = facts.holder, facts.servers_missing_it
    is_free = not facts.is_attached or (holder is not None and holder.leaves and holder.will_release)
    if is_free and not others and server is not None and server.allows_attach and facts.next_holders_take_it_over:
        return Decision(ATTACH_AGAIN)
    return Decision(REPLACE, "it was detached from its server")
