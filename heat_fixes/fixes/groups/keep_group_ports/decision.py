# SPDX-License-Identifier: Apache-2.0
"""Decide whether to keep a group's REPLACE_ALWAYS port. Nothing here asks Heat or the cloud.

Replacing a port also repairs it, by accident. So it is kept only if it can be made as good as a new one, and only if
it stays with its holder. To move it, Nova would have to detach it, and only the guest can grant that.
"""

from __future__ import annotations

import dataclasses


@dataclasses.dataclass
class Facts:
    """The defaults describe a healthy, unchanged port."""

    # From Heat:
    is_unhealthy: bool = False
    definition_changed: bool = False
    converge_would_detach_it: bool = False
    # From Neutron:
    is_gone_or_in_error: bool = False
    lacks_an_address: bool = False  # and the addresses that Heat has saved, if any, would not make up for that
    # From the new templates, and from Nova:
    changes_its_holder: bool = False
    holder_may_go_with_it: bool = False
    cannot_return_to_its_server: bool = False


def reason_to_replace(facts: Facts) -> str | None:
    if facts.is_unhealthy:
        return "it is unhealthy"
    if facts.definition_changed:
        return "its definition changed"
    if facts.converge_would_detach_it:
        return "observing it would take it from its device"
    if facts.is_gone_or_in_error:
        return "it is gone or in ERROR"
    if facts.lacks_an_address:
        return "it lacks an address that a new port would get"
    if facts.changes_its_holder:
        return "the update takes it from the server, the router or the trunk that has it"
    if facts.holder_may_go_with_it:
        return "its holder may be replaced, and would not release it"
    if facts.cannot_return_to_its_server:
        return "it was detached from its server, and cannot be attached again"
    return None
