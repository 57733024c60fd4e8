# SPDX-License-Identifier: Apache-2.0
"""Work out which members of a scaling group outlast a rolling update. This asks neither Heat nor the cloud."""

from __future__ import annotations

from typing import Iterator, NamedTuple

from heat.scaling import rolling_update

NEW_MEMBER = ""


class Batch(NamedTuple):
    size: int  # of the group afterwards
    updates: int  # the number of members that get the new definition, the added ones among them


def batches(size: int, target: int, batch_size: int, min_in_service: int) -> Iterator[Batch]:
    """To keep enough members in service, a batch adds new ones."""
    updated = 0
    while rolling_update.needs_update(target, size, updated):
        size, updates = rolling_update.next_batch(target, size, updated, batch_size, min_in_service)
        updated += updates
        yield Batch(size, updates)


def if_outdated_go_first(members: list[str], failed: set[str], planned: list[Batch], last_size: int) -> set[str]:
    """Return the members that are sure to stay, if each is outdated and a batch drops those before the updated ones.

    The batches work through `members` in turn, and drop or update each. The first one repairs the failed members,
    whose places in that order are unknown from then on.
    """
    dropped: set[str] = set()
    size, turn, added = len(members), 0, 0
    unplaced: set[str] = set()
    for number, batch in enumerate(planned):
        drops, additions = max(size - batch.size, 0), max(batch.size - size, 0)
        if drops:
            dropped |= unplaced | set(members[turn : turn + drops + len(unplaced)])
        turn += drops + max(batch.updates - additions, 0)
        size, added = batch.size, added + additions
        if number == 0:
            unplaced = failed & set(members[turn:])
    # The resize after the batches drops the added members, and then the oldest.
    left = [name for name in members if name not in dropped]
    drops = max(size - added - last_size, 0)
    return if_oldest_go_first(left, [len(left), len(left) - drops], failed)


def if_oldest_go_first(members: list[str], sizes: list[int], reordered: set[str]) -> set[str]:
    """Return the members that stay while the group takes each size in turn.

    `members` is in the order of dropping. After the first size, the places of `reordered` in that order are unknown.
    """
    first, *later = sizes
    present = _resized(members, first)
    present.sort(key=lambda name: name in reordered)  # the worst case for the others
    for size in later:
        present = _resized(present, size)
    shrinks_later = any(after < before for before, after in zip(sizes, later))
    uncertain = reordered if shrinks_later else set()
    return set(members) & (set(present) - uncertain)


def _resized(members: list[str], size: int) -> list[str]:
    dropped = max(len(members) - size, 0)
    return members[dropped:] + [NEW_MEMBER] * (size - len(members))
