# SPDX-License-Identifier: Apache-2.0
"""Ask each fix which stored resources it concerns."""

from __future__ import annotations

import functools
from typing import Iterator, NamedTuple, Sequence

from heat_fixes import Findings, discovery, judgement, loader
from heat_fixes.cli.stored_stacks import StoredStack


class Finding(NamedTuple):
    project: str
    stack_name: str
    stack_id: str
    resource: str
    finding: str
    fix: str
    advice: str


def _cases() -> Iterator[tuple[str, tuple[str, str, str]]]:
    for fix_name, fix in discovery.fixes().items():
        if fix.findings:
            for name, case in fix.findings.cases.items():
                yield name, (case.kind, fix_name, case.advice)


# For each case: its kind, the fix, and what to do.
CASES = dict(_cases())


def outside_stacks() -> list[Finding]:
    found = []
    for name, fix in discovery.fixes().items():
        if fix.findings:
            for project, thing, case_name in fix.findings.find_outside_stacks():
                case = fix.findings.cases[case_name]
                found.append(Finding(project, "", "", thing, case.kind, name, case.advice))
    return sorted(found)


def in_tree(tree: Sequence[StoredStack]) -> Iterator[Finding]:
    top = tree[0].row
    for stack in tree:
        path = [name for _, name in stack.owners()][::-1]
        for name, kind, fix, advice in sorted(set(_in_stack(stack))):
            yield Finding(top.tenant, top.name, top.id, "/".join([*path, name]), kind, fix, advice)


def _in_stack(stack: StoredStack) -> Iterator[tuple[str, str, str, str]]:
    for fix, findings in _of_needed_fixes().items():
        for name, case_name in findings.find(stack):
            case = findings.cases[case_name]
            yield name, case.kind, fix, case.advice


@functools.lru_cache(maxsize=None)
def _of_needed_fixes() -> dict[str, Findings]:
    found = {}
    for name, fix in discovery.fixes().items():
        verdict = loader.verdicts.get(name)
        # Once a fix is installed, its own check no longer finds the bug.
        if fix.findings and ((verdict and verdict.is_installed) or judgement.may_be_needed(fix)):
            found[name] = fix.findings
    return found
