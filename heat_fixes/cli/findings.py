# SPDX-License-Identifier: Apache-2.0
"""Ask each fix which stored resources it concerns."""

from __future__ import annotations

import functools
import shlex
import sys
import time
from typing import Any, Iterator, NamedTuple, Sequence

from heat_fixes import Case, Findings, Repair, loader
from heat_fixes.cli import heat_database
from heat_fixes.heatlib import stored_stacks
from heat_fixes.heatlib.stored_stacks import StoredStack
from heat_fixes.patching import discovery, judgement

PROGRESS_SECONDS = 3


class Finding(NamedTuple):
    project: str
    stack_name: str
    stack_id: str
    resource: str
    finding: str
    fix: str
    advice: str
    before_removal: str | None
    depends: bool  # the resource would be harmed, or its stack stuck, without the fix
    physical_id: str | None = None  # these three are for a finding that has a repair
    lost: tuple[str, ...] = ()
    command: str | None = None


def search(project: str | None, stack: str | None) -> tuple[list[Finding], list[str]]:
    """Return the findings, and the IDs of the top stacks that could not be read."""
    found = [each for each in outside_stacks() if project in (None, each.project)] if stack is None else []
    unreadable = []
    total, reported = stored_stacks.count(project, stack), time.monotonic()
    for done, tree in enumerate(stored_stacks.trees(project, stack, data_keys()), 1):
        try:
            found += list(in_tree(tree))
        except heat_database.ERRORS:
            raise
        except Exception as error:  # its message may quote a property
            unreadable.append(tree[0].row.id)
            print(f"Cannot read stack {tree[0].row.id}: {type(error).__name__}", file=sys.stderr)
        if time.monotonic() - reported > PROGRESS_SECONDS:
            print(f"Scanned {done} of {total} stacks", file=sys.stderr)
            reported = time.monotonic()
    return found, unreadable


def data_keys() -> list[str]:
    """Return the keys of resource data that the fixes read. Other keys hold passwords."""
    return [key for fix in discovery.fixes().values() if fix.findings for key in fix.findings.data_keys]


def outside_stacks() -> list[Finding]:
    found = []
    for name, fix in discovery.fixes().items():
        if fix.findings:
            for project, thing, case_name in fix.findings.find_outside_stacks():
                case = fix.findings.cases[case_name]
                found.append(Finding(project, "", "", thing, *_fields_of_case(name, case, project)))
    return sorted(found)


def in_tree(tree: Sequence[StoredStack]) -> Iterator[Finding]:
    top = tree[0].row
    for stack in tree:
        path = [name for _, name in stack.owners()][::-1]
        found = set()
        for name, *details in _in_stack(stack):
            found.add(Finding(top.tenant, top.name, top.id, "/".join([*path, name]), *details))
        yield from sorted(found, key=lambda each: (each.resource, each.finding, each.fix, each.advice))


def _in_stack(stack: StoredStack) -> Iterator[tuple[Any, ...]]:
    for fix, findings in _of_needed_fixes().items():
        for name, case_name, *repairs in findings.find(stack):
            case = findings.cases[case_name]
            yield (name, *_fields_of_case(fix, case, stack.row.tenant), *_fields_of(*repairs))


def _fields_of_case(fix: str, case: Case, project: str) -> tuple[Any, ...]:
    return case.kind, fix, _advice(fix, case, project), case.before_removal, case.depends


def _fields_of(repair: Repair | None = None) -> tuple[Any, ...]:
    return (repair.physical_id, tuple(repair.lost), shlex.join(repair.command) or None) if repair else ()


def _advice(fix: str, case: Case, project: str) -> str:
    verdict = loader.verdicts.get(fix)
    if verdict is None or verdict.state is judgement.State.NOT_NEEDED:
        return case.advice
    if verdict.state is judgement.State.ACTIVE and not loader.applies_to(fix, project):
        return f"[heat_fixes] projects leaves this project out. {case.advice}"
    if verdict.state is judgement.State.ACTIVE:
        return case.advice_if_active or case.advice
    return f"This fix is {verdict.state.value} here; see `heat-fixes status`. {case.advice}"


@functools.lru_cache(maxsize=None)
def _of_needed_fixes() -> dict[str, Findings]:
    found = {}
    for name, fix in discovery.fixes().items():
        verdict = loader.verdicts.get(name)
        # Once a fix is installed, its own check no longer finds the bug.
        if fix.findings and ((verdict and verdict.is_installed) or judgement.may_be_needed(fix)):
            found[name] = fix.findings
    return found
