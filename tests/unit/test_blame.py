# SPDX-License-Identifier: Apache-2.0
"""A probe's failure is held against its fix only if the cloud is not the cause."""

from unittest import mock

import pytest

from heat_fixes.probes import Probe, ProbeFailed, Sandbox, runner
from heat_fixes.probes.sandbox import CloudRefused

NO_EXTENSION = (
    "Service neutron is not available, reason: Required extension router in neutron service is not available."
)


def refusal(status, error_type=None, message="no"):
    return CloudRefused(mock.Mock(status_code=status, json=lambda: {"error": {"type": error_type, "message": message}}))


@pytest.mark.parametrize(
    "failure, result",
    [
        (refusal(400, "StackValidationFailed"), runner.FAILS),
        (refusal(500, "TypeError"), runner.FAILS),
        (ProbeFailed("UPDATE_FAILED: BadRequest: Cannot update the fixed_ips"), runner.FAILS),
        (refusal(500, "AuthorizationFailure"), runner.ERROR),
        (refusal(500, "ConnectionRefusedError"), runner.ERROR),
        (refusal(503), runner.ERROR),
        (refusal(400, "RequestLimitExceeded", "You have reached the maximum stacks per tenant, 100."), runner.ERROR),
        (refusal(403, "Forbidden", "Quota exceeded for instances"), runner.ERROR),
        (ProbeFailed("CREATE_FAILED: OverQuotaClient: resources.port"), runner.ERROR),
        (ProbeFailed("CREATE_FAILED: ResourceInError: No valid host was found."), runner.ERROR),
        (refusal(403, "Forbidden"), runner.SKIPPED),
        (refusal(400, "ResourceTypeUnavailable", NO_EXTENSION), runner.SKIPPED),
    ],
)
def test_each_kind_of_failure(failure, result):
    outcome = runner.run_one("fix", Probe("probe", mock.Mock(side_effect=failure), needs_neutron=False), Sandbox(None))
    assert outcome.result == result and str(failure) in outcome.detail


@pytest.mark.parametrize(
    "traits, result",
    [({}, runner.HOLDS), ({"is_a_race": True}, runner.UNPROVEN), ({"only_checks_answers": True}, runner.UNPROVEN)],
)
def test_a_probe_that_can_pass_without_its_fix_proves_nothing(traits, result):
    outcome = runner.run_one(
        "fix", Probe("probe", lambda sandbox: "all is well", needs_neutron=False, **traits), Sandbox(None)
    )
    assert outcome.result == result and outcome.detail.startswith("all is well")
