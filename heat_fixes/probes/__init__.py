# SPDX-License-Identifier: Apache-2.0
"""Write and run the probes of `heat-fixes verify`. Each creates small stacks, and checks the outcome."""

from heat_fixes.probes.errors import ProbeFailed, ProbeSkipped, expect
from heat_fixes.probes.probe import Probe
from heat_fixes.probes.sandbox import CloudRefused, Sandbox, Stack

__all__ = ["CloudRefused", "Probe", "ProbeFailed", "ProbeSkipped", "Sandbox", "Stack", "expect"]
