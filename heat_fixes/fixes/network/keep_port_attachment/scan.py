# SPDX-License-Identifier: Apache-2.0
"""Find the ports that observe_on_update would take from their servers."""

from __future__ import annotations

from typing import Iterator

from oslo_config import cfg

from heat_fixes import Case, Findings
from heat_fixes.heatlib import database, groups
from heat_fixes.heatlib.stored_stacks import StoredStack

OBSERVED = Case(
    "differs",
    "With observe_on_update, stock Heat takes this port from its server. Enable heat-fixes, or turn that off.",
    depends=True,
    advice_if_active="With observe_on_update, heat-fixes leaves this port on its server.",
    before_removal="Turn observe_on_update off on every engine, and restart them.",
)


def _find(stack: StoredStack) -> Iterator[tuple[str, str]]:
    if not cfg.CONF.observe_on_update:
        return
    for port in stack.resources:
        row = port.row
        if row.physical_id is None or groups.always_replaced(port.properties):
            continue
        if stack.type_of(port) == "OS::Neutron::Port":
            if database.servers_given(row.root_stack_id, row.physical_id):
                yield row.name, "observed"


FINDINGS = Findings({"observed": OBSERVED}, _find)
