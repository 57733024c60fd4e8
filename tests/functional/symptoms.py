# SPDX-License-Identifier: Apache-2.0
"""Tell a test that fails on stock Heat with its own symptom from one that fails for any other cause."""

import traceback
from pathlib import Path

import pytest

from heat_fixes.probes import ProbeFailed
from heat_fixes.probes.sandbox import CloudRefused

FROM_HEAT = (ProbeFailed, CloudRefused)
FROM_THE_TEST = (AssertionError, pytest.fail.Exception)


def seen_in(error):
    """Return what Heat or a probe has said, or else the test's own line whose assertion has failed."""
    if isinstance(error, FROM_HEAT):
        return str(error)
    frames = [each for each in traceback.extract_tb(error.__traceback__) if Path(each.filename).match("test_*.py")]
    return frames[-1].line if frames and isinstance(error, FROM_THE_TEST) else ""


def is_one_of(symptoms, error):
    return any(symptom in seen_in(error) for symptom in symptoms)
