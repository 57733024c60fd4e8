# SPDX-License-Identifier: Apache-2.0
"""Find the servers whose `addresses` other resources read."""

from __future__ import annotations

from typing import Iterator

from heat_fixes import Case, Findings
from heat_fixes.fixes.servers.true_addresses.correction import MARK, key_of
from heat_fixes.heatlib.stored_stacks import StoredStack

READ = Case(
    "differs",
    "Other resources read this server's addresses. Without heat-fixes they may get other values, and be replaced.",
    depends=True,
    before_removal="Have them read the `fixed_ips` of a port instead, and update the stack.",
)


def _find(stack: StoredStack) -> Iterator[tuple[str, str]]:
    for each in stack.resources:
        if MARK not in each.data:
            continue
        definition = stack.definition
        readers = [definition.resource_definition(name) for name in definition.enabled_rsrc_names()]
        if stack.parent:
            readers += [definition.output_definition(name) for name in definition.enabled_output_names()]
        if any("addresses" in map(key_of, reader.dep_attrs(each.row.name)) for reader in readers):
            yield each.row.name, "addresses_read"


FINDINGS = Findings({"addresses_read": READ}, _find, data_keys=[MARK])
