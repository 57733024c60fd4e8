# SPDX-License-Identifier: Apache-2.0
"""Which members of a scaling group outlast a rolling update."""

import itertools

import pytest


@pytest.fixture
def survivors(registry):
    from heat_fixes.fixes.engine.true_dry_run import survivors

    return survivors


@pytest.mark.parametrize("in_service, expected", [(0, {"a", "b"}), (2, {"b"})])
def test_heat_retires_the_oldest_to_keep_enough_in_service(survivors, in_service, expected):
    sizes = [batch.size for batch in survivors.batches(2, 2, 1, in_service)]
    assert survivors.if_oldest_go_first(["a", "b"], sizes, set()) == expected


@pytest.mark.parametrize(
    "members, sizes, expected",
    [
        ("xab", [3, 3], "xab"),
        ("xab", [2, 2], "ab"),
        ("xab", [4, 3], "b"),
        ("xa", [2, 1], ""),
        ("abx", [4, 3], "b"),  # keep_group_ports puts it last
    ],
)
def test_a_failed_member_is_sure_to_go_first_only_in_the_first_batch(survivors, members, sizes, expected):
    assert survivors.if_oldest_go_first(list(members), sizes, reordered={"x"}) == set(expected)


def play(members, by_age, batches, last_size):
    """Return the members that Heat's own function leaves. Once all are repaired, their order is `by_age`."""
    from heat.scaling.template import member_definitions

    new_names = map(str, itertools.count()).__next__
    group = dict.fromkeys(members, "old")
    for batch in batches:
        outdated_first = sorted(group.items(), key=lambda item: item[1] == "new")
        changed = dict(member_definitions(outdated_first, "new", batch.size, batch.updates, new_names))
        group = {name: changed[name] for name in [*filter(str.isdigit, changed), *by_age] if name in changed}
    return set(list(group)[-last_size:]) & set(members)


@pytest.mark.parametrize("failed", ["", "x", "xy"])
@pytest.mark.parametrize("sound", ["a", "abc", "abcd"])
def test_the_members_that_are_sure_to_stay_if_the_outdated_go_first(survivors, failed, sound):
    members = list(failed + sound)
    orders = [each for each in itertools.permutations(members) if [n for n in each if n in sound] == list(sound)]
    sizes = range(1, len(members) + 1)
    for target, batch_size, in_service in itertools.product(sizes, (1, 2, 3), range(len(members) + 1)):
        batches = list(survivors.batches(len(members), target, batch_size, in_service))
        for last_size in range(1, target + 1):
            staying = set.intersection(*(play(members, by_age, batches, last_size) for by_age in orders))
            foretold = survivors.if_outdated_go_first(members, set(failed), batches, last_size)
            assert foretold <= staying if failed else foretold == staying, (batches, last_size)
