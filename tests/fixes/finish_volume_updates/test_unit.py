# SPDX-License-Identifier: Apache-2.0
"""Which steps a volume's update takes."""

import pytest


@pytest.mark.parametrize(
    "changes, live, expected",
    [
        ({"name": "a", "size": 3, "backup_id": "b"}, {}, [{"name": "a"}, {"size": 3}, {"backup_id": "b"}]),
        ({"name": "a", "size": 1, "read_only": True}, {}, [{"size": 1}]),
        ({"size": 2, "backup_id": None, "read_only": False}, {}, []),
        ({"size": None}, {}, []),
        ({"read_only": None}, {"metadata": {"readonly": "True"}}, [{"read_only": False}]),
        ({"read_only": True}, {"metadata": {"readonly": "True"}}, []),
        ({"volume_type": "other", "size": 3}, {"status": "in-use"}, [{"volume_type": "other"}, {"size": 3}]),
    ],
)
def test_the_plan(registry, changes, live, expected):
    from heat_fixes.fixes.volumes.finish_volume_updates import steps

    volume = {"size": 2, "status": "available", "metadata": {}, **live}
    assert steps.plan(changes, volume, has_the_type="volume_type" not in changes) == expected
