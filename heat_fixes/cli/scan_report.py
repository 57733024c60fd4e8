# SPDX-License-Identifier: Apache-2.0
"""Print what `scan` has found."""

from __future__ import annotations

import collections
import itertools
import json
import textwrap
from typing import Sequence

from heat_fixes import fix_log, loader
from heat_fixes.cli.findings import Finding

ORDER_OF_REMOVAL = (
    "To remove heat-fixes, make those changes while every engine still has it, and scan again. Only then disable it"
    " and restart the engines: an alarm can update a group at any moment."
)


def print_json(found: Sequence[Finding], unreadable: Sequence[str]) -> None:
    findings = [each._asdict() for each in found]
    print(json.dumps({"findings": findings, "enabled": bool(loader.verdicts), "unreadable": unreadable}))


def print_table(
    found: Sequence[Finding], unreadable: Sequence[str], kinds: Sequence[str] | None, with_removal: bool
) -> None:
    if not found:
        print(_nothing(unreadable, kinds))
        return
    print(f"heat-fixes is {'enabled' if loader.verdicts else 'not enabled'} in this configuration.\n")
    counts: dict[tuple[str, str, str, str | None], int] = collections.Counter()
    for project, rows in itertools.groupby(found, lambda finding: finding.project):
        print(f"Project {project}\n  {'Stack':<24} {'ID':<36}  {'Finding':<11} Resource")
        for row in rows:
            case = (row.finding, row.fix, row.advice, row.before_removal)
            counts[case] += 1
            label = f"{row.finding} [{list(counts).index(case) + 1}]"
            print(f"  {row.stack_name:<24} {row.stack_id:<36}  {label:<11} {fix_log.one_line(row.resource)}")
            if row.command:
                print(f"    {row.physical_id} lost {', '.join(row.lost)}. To give that back at once:")
                print(f"    {row.command}")
            elif row.physical_id:
                print(f"    Its ID is {row.physical_id}.")
        print()
    for number, ((finding, fix, advice, before_removal), count) in enumerate(counts.items(), 1):
        print(textwrap.fill(f"[{number}] {count} {finding} ({fix}). {advice}", 100, subsequent_indent="    "))
        if before_removal and with_removal:
            print(textwrap.indent(textwrap.fill(f"Before removal: {before_removal}", 96), "    "))
    if loader.verdicts and with_removal:
        print("\n" + textwrap.fill(ORDER_OF_REMOVAL, 100))


def _nothing(unreadable: Sequence[str], kinds: Sequence[str] | None) -> str:
    if unreadable:
        return "Nothing was found in the stacks that could be read."
    if kinds:
        return f"Nothing was found of this kind: {', '.join(kinds)}."
    return "No stack is concerned."
