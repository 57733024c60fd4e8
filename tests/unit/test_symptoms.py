# SPDX-License-Identifier: Apache-2.0
"""A test that shows a fix must fail on stock Heat with its own symptom."""

import pytest

from heat_fixes.probes import ProbeFailed
from tests.functional import symptoms


def count_ports(ports):
    assert ports["old"] == 1


def error_of(function, *arguments):
    with pytest.raises(Exception) as caught:  # noqa: B017
        function(*arguments)
    return caught.value


def test_heats_message():
    assert symptoms.is_one_of(["in use", "fixed_ips"], ProbeFailed("Cannot update the fixed_ips"))
    assert not symptoms.is_one_of(["fixed_ips"], ProbeFailed("Unable to find network"))
    assert not symptoms.is_one_of([], ProbeFailed("Unable to find network"))


def test_a_failed_assertion_and_no_other_error_in_its_line():
    assert symptoms.is_one_of(['ports["old"]'], error_of(count_ports, {"old": 0}))
    assert not symptoms.is_one_of(['ports["new"]'], error_of(count_ports, {"old": 0}))
    assert not symptoms.is_one_of(['ports["old"]'], error_of(count_ports, {}))
