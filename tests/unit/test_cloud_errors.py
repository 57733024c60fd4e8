# SPDX-License-Identifier: Apache-2.0
"""What counts as an error of the cloud, and that no guard swallows one."""

from unittest import mock

import pytest
from glanceclient import exc as glance
from keystoneauth1 import exceptions as keystone
from neutronclient.common import exceptions as neutron
from novaclient import exceptions as nova

from heat_fixes import FixLog, cloud_errors


def as_heat_wraps_it(cause):
    error = ValueError(str(cause))
    error.__context__ = cause
    return error


OUTAGES = [
    neutron.ServiceUnavailable(),
    nova.ClientException(502),
    nova.RateLimit(429),
    glance.HTTPServiceUnavailable(),
    keystone.ConnectFailure(),
    as_heat_wraps_it(neutron.InternalServerError()),
]
REFUSALS = [neutron.Conflict(), neutron.NeutronClientNoUniqueMatch(), nova.Forbidden(403)]


@pytest.mark.parametrize("error", OUTAGES + REFUSALS, ids=repr)
def test_a_guard_lets_it_through_and_only_an_outage_is_retried(registry, monkeypatch, error):
    from heat_fixes.heatlib import retry

    monkeypatch.setattr(retry, "PAUSE_SECONDS", 0)
    question = mock.Mock(side_effect=error)
    with pytest.raises(type(error)), FixLog("fix").guard(mock.Mock()):
        retry.call(question)
    assert question.call_count == (3 if error in OUTAGES else 1)


@pytest.mark.parametrize("error", [KeyError("id"), as_heat_wraps_it(neutron.NotFound())], ids=repr)
def test_a_mistake_in_a_fix_or_a_template_is_not_the_clouds(error):
    assert not cloud_errors.is_from_the_cloud(error)
