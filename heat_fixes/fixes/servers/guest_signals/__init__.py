# SPDX-License-Identifier: Apache-2.0
"""A guest reaches its own resource, and a deployment or a wait condition that has failed can be tried again.

Symptoms: an update hangs although the guest has run its deployments, or a replaced server's guest gets 403. A rollback
waits for a script that was cancelled. A wait condition fails for good with the reason of its first failure.
Causes: Heat finds a resource by its name, which a replacement has too. It never interrupts a deployment, and a new wait
condition reads the signals that the old one has failed on.
"""

from __future__ import annotations

from heat_fixes import Effect, Fix, Origin, stand_ins
from heat_fixes.fixes.servers.guest_signals import callers, deployments, wait_conditions
from heat_fixes.heatlib import upkeep


def _never_interrupts_a_deployment() -> bool:
    deployment = stand_ins.resource("OS::Heat::SoftwareDeployment", server="server")
    deployment.resource_id = "deployment"
    deployment.handle_preempt()
    return not deployment.rpc_client().method_calls


FIX = Fix(
    __doc__,
    effect=Effect.ACCEPTS,
    origin=Origin("A guest's signal goes to the wrong resource, or is waited for in vain"),
    mixins=dict.fromkeys(deployments.TYPES, deployments.CanBeCancelled),
    wrappers={**upkeep.WRAPPERS, **callers.WRAPPERS, **deployments.WRAPPERS, **wait_conditions.WRAPPERS},
    needed=_never_interrupts_a_deployment,
    changes=[
        "If you cancel an update while a deployment waits for its script, the rollback does not wait for that script.",
        "A wait condition that is tried again ignores the FAILURE signals that it has already failed on, and waits for"
        " new signals.",
    ],
)
