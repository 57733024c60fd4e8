# SPDX-License-Identifier: Apache-2.0
"""Which names stay out of a group."""

import pytest


@pytest.mark.parametrize(
    "before, after, remembered, skiplist, expected",
    [
        (["id0"], ["id0"], {"id0": "0"}, "0", "0"),
        (["id0", "id1"], ["id1"], {"id0": "0", "id1": "1"}, "01", "1"),
        (["id0"], [], {"id0": "0"}, "0", ""),
        (["id0", 2], ["id0"], {}, "02", "0"),
        (["id0", "id1"], ["id0"], {"id1": "1"}, "01", "0"),
        ([0], ["typo"], {}, "0", ""),
    ],
)
def test_the_names_behind_ids(registry, before, after, remembered, skiplist, expected):
    from heat_fixes.fixes.groups.exact_groups import removals

    old, new = ({"removal_policies": [{"resource_list": each}]} for each in (before, after))
    assert removals.still_removed(old, new, remembered, set(skiplist)) == set(expected)
