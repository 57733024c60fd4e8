# SPDX-License-Identifier: Apache-2.0
"""Decide which members a scaling group drops, and how many it may update. This asks neither Heat nor the cloud."""

from __future__ import annotations

from typing import NamedTuple, Sequence


class Member(NamedTuple):
    name: str
    works: bool = True
    is_up_to_date: bool = False  # it has the definition of the running rolling update
    is_new: bool = False  # an update has added it, and the top stack has not completed since
    is_overdue: bool = False  # the last update of the nested stack failed before it came to this member


def in_order_of_dropping(oldest_first: Sequence[Member]) -> list[Member]:
    return sorted(oldest_first, key=lambda member: (member.works, member.is_up_to_date, not member.is_new))


def room_in_batch(members: Sequence[Member], batch_size: int) -> int:
    """A member that has the new definition and is not done is tried in any case, so it takes a place in the batch."""
    retried = sum(member.is_up_to_date and (member.is_overdue or not member.works) for member in members)
    return max(batch_size - retried, 0)
