# SPDX-License-Identifier: Apache-2.0
"""What `heat-fixes verify` runs: for each fix, small stacks and a check of the outcome."""

from heat_fixes.probes.probe import Probe, ProbeFailed, ProbeSkipped, expect
from heat_fixes.probes.sandbox import Sandbox, Stack

__all__ = ["Probe", "ProbeFailed", "ProbeSkipped", "Sandbox", "Stack", "expect"]
