# SPDX-License-Identifier: Apache-2.0
"""The cloud with real guests has no way out."""

import json

import pytest

from tests.cloud.namespaces import run_in_debian

pytestmark = pytest.mark.guests


@pytest.mark.parametrize("family", ["-4", "-6"])
def test_no_route_leads_out(inside, family):
    routes = json.loads(run_in_debian("ip", "-json", family, "route", "show", "table", "main"))
    assert [route for route in routes if not route["dst"].startswith("fe80:")] == []
