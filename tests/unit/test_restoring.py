# SPDX-License-Identifier: Apache-2.0
"""What a saved port must be given back."""

import pytest

FIRST, SECOND = ({"subnet_id": "subnet", "ip_address": address} for address in ("10.0.0.5", "10.0.0.6"))


@pytest.mark.parametrize(
    "live, server, missing",
    [
        ({"fixed_ips": [SECOND, FIRST], "device_id": "server"}, "server", (False, [], False)),
        ({"fixed_ips": [FIRST], "device_id": "server"}, "server", (False, [SECOND], False)),
        ({"fixed_ips": [FIRST, SECOND], "device_id": "other"}, "server", (False, [], True)),
        ({"fixed_ips": [], "device_id": "other"}, None, (False, [FIRST, SECOND], False)),
        (None, "server", (True, [FIRST, SECOND], True)),
        (None, None, (True, [FIRST, SECOND], False)),
    ],
)
def test_what_is_missing(registry, live, server, missing):
    from heat_fixes.heatlib import restoring

    assert restoring.what_is_missing({"fixed_ips": [FIRST, SECOND]}, live, server) == missing
