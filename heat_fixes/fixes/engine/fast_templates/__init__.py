# SPDX-License-Identifier: Apache-2.0
"""Large templates and clusters get stock Heat's answers, without the repeated work.

Symptoms: the preview of 2,000 resources takes minutes. A member with long scripts costs seconds of CPU to update.
Causes: for each resource, Heat goes through all the others. For each piece of a script, it goes through all the keys.
"""

from heat_fixes import Effect, Fix, Origin
from heat_fixes.fixes.engine.fast_templates import (
    definitions,
    hashing,
    implicit_edges,
    lookups,
    nested_templates,
    str_replace,
    sync_keys,
    threads,
)

FIX = Fix(
    __doc__,
    effect=Effect.REFRAINS,
    engine_wide=True,
    origin=Origin("For each resource of a stack, Heat goes through all the others"),
    mixins=dict.fromkeys(implicit_edges.TYPES, implicit_edges.SearchesFewerResources),
    optional_types=["OS::Neutron::FloatingIPPortForward"],
    wrappers={
        **definitions.WRAPPERS,
        **hashing.WRAPPERS,
        **lookups.WRAPPERS,
        **nested_templates.WRAPPERS,
        **str_replace.WRAPPERS,
        **sync_keys.WRAPPERS,
        **threads.WRAPPERS,
    },
    needed=implicit_edges.each_resource_is_asked,
)
