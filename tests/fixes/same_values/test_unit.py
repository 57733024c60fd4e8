# SPDX-License-Identifier: Apache-2.0
"""Which texts are one value."""

import netaddr
import pytest


@pytest.mark.parametrize(
    "parse, old, new, expected",
    [
        (netaddr.EUI, "fa:16:3e:00:00:ab", "FA-16-3E-00-00-AB", True),
        (netaddr.EUI, "fa:16:3e:00:00:ab", "fa:16:3e:00:00:ac", False),
        (netaddr.EUI, "fa:16:3e:00:00:ab", None, False),
        (netaddr.EUI, "fa:16:3e:00:00:ab", "not known yet", False),
        (netaddr.IPAddress, "fd00::a", "FD00:0::000A", True),
        (netaddr.IPNetwork, "fd00::/64", "FD00:0::/64", True),
        (netaddr.IPNetwork, "10.0.0.0/24", "10.0.0.0/25", False),
    ],
)
def test_spellings(registry, parse, old, new, expected):
    from heat_fixes.fixes.network import same_values

    assert same_values.is_respelt(parse, old, new) is expected
