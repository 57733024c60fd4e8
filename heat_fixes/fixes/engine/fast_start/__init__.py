# SPDX-License-Identifier: Apache-2.0
"""Several of the resources that wait for nothing are started at once.

Symptom: slow resources start a second apart, although the engines have room for more.
Cause: to spare the engines a burst, Heat sleeps a second after it starts each of them.
"""

from oslo_config import cfg

from heat_fixes import Effect, Fix, FixLog, Origin
from heat_fixes.heatlib import pacing

LIMIT = cfg.IntOpt(
    "fast_start_limit",
    default=5,
    min=1,
    help="With fast_start, a stack starts its next resource at once while fewer than this many are running.",
)


def _limit() -> int:
    return cfg.CONF.heat_fixes.fast_start_limit


FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    origin=Origin("Heat sleeps a second after it starts each resource that waits for nothing"),
    wrappers={pacing.START: pacing.wrapper(FixLog("fast_start"), _limit)},
    needed=pacing.heat_sleeps_after_each_leaf,
    default=False,
    convergence_only=True,
    options=[LIMIT],
    runs_before=["network_order", "no_idle_sleep", "same_stack_names"],
    risks=[
        "Up to `fast_start_limit` resources that depend on no other are started at once.",
    ],
)
