# SPDX-License-Identifier: Apache-2.0
"""Large templates get stock Heat's answers, without the repeated work.

Symptom: the preview of 2,000 resources takes minutes, and each resource costs more in a larger stack.
Cause: for each resource, Heat goes through all the others.

Heat's own code still gives each answer. It is only shown fewer resources: those that can have a bearing on it.
"""

from __future__ import annotations

from heat_fixes import Fix, Origin
from heat_fixes.fixes.fast_templates import definitions, implicit_edges, lookups, sync_keys, threads

FIX = Fix(
    "Large templates get stock Heat's answers, without the repeated work.",
    origin=Origin("For each resource of a stack, Heat goes through all the others"),
    mixins=dict.fromkeys(implicit_edges.TYPES, implicit_edges.AsksFewer),
    optional_types=["OS::Neutron::FloatingIPPortForward"],
    wrappers={
        **definitions.WRAPPERS,
        **lookups.WRAPPERS,
        **sync_keys.WRAPPERS,
        **threads.WRAPPERS,
    },
    requires=[definitions, implicit_edges, lookups, threads],
    needed=implicit_edges.each_resource_is_asked,
    probes="heat_fixes.probes.fast_templates:PROBES",
)
