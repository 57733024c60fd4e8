# SPDX-License-Identifier: Apache-2.0
"""The network of the cloud with real guests has no way out, and loses no guest by itself."""

import json

import pytest

from tests.cloud.namespaces import run_in_debian
from tests.functional.support import eventually

pytestmark = pytest.mark.guests


@pytest.mark.parametrize("family", ["-4", "-6"])
def test_no_route_leads_out(inside, family):
    routes = json.loads(run_in_debian("ip", "-json", family, "route", "show", "table", "main"))
    assert [route for route in routes if not route["dst"].startswith("fe80:")] == []


def test_a_tap_that_open_vswitch_has_left_down_comes_up():
    run_in_debian("ip", "tuntap", "add", "tap-of-a-test", "mode", "tap")
    try:
        run_in_debian("ip", "link", "set", "tap-of-a-test", "promisc", "on")
        eventually(
            lambda: "UP" in json.loads(run_in_debian("ip", "-json", "link", "show", "tap-of-a-test"))[0]["flags"]
        )
    finally:
        run_in_debian("ip", "link", "delete", "tap-of-a-test")
