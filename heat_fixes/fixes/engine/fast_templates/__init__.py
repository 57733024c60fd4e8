# SPDX-License-Identifier: Apache-2.0
"""Large templates get stock Heat's answers, without the repeated work.

Symptom: the preview of 2,000 resources takes minutes, and each resource costs more in a larger stack.
Cause: for each resource, Heat goes through all the others.

Heat's own code still gives each answer. It is only shown fewer resources: those that can have a bearing on it.
"""

from heat_fixes import Fix, Origin
from heat_fixes.fixes.engine.fast_templates import (
    definitions,
    hashing,
    implicit_edges,
    lookups,
    str_replace,
    sync_keys,
    threads,
)

FIX = Fix(
    __doc__,
    origin=Origin("For each resource of a stack, Heat goes through all the others"),
    mixins=dict.fromkeys(implicit_edges.TYPES, implicit_edges.SearchesFewerResources),
    optional_types=["OS::Neutron::FloatingIPPortForward"],
    wrappers={
        **definitions.WRAPPERS,
        **hashing.WRAPPERS,
        **lookups.WRAPPERS,
        **str_replace.WRAPPERS,
        **sync_keys.WRAPPERS,
        **threads.WRAPPERS,
    },
    needed=implicit_edges.each_resource_is_asked,
)
