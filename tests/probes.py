# SPDX-License-Identifier: Apache-2.0
"""Find a fix's probes by its name, and run them on a Heat of the embedded cloud."""

from heat_fixes.patching import discovery
from heat_fixes.probes import runner, sandbox

WORST_FIRST = [runner.ERROR, runner.FAILS, runner.SKIPPED, runner.UNPROVEN, runner.HOLDS]


def shorten_timeout():
    """The embedded cloud is quick, so a stack that hangs need not hold up a run for as long as on a real one."""
    sandbox.TIMEOUT_MINUTES = 5


def probes_of(name):
    return discovery.probes_of(discovery.load(name))


def worst_outcome(heat, name):
    outcomes = [runner.run_one(name, probe, heat.sandbox_for(probe)) for probe in probes_of(name)]
    return min(outcomes, key=lambda outcome: (WORST_FIRST.index(outcome.result), not outcome.left_behind))
