# SPDX-License-Identifier: Apache-2.0
"""heat-fixes changes"""

from __future__ import annotations

import argparse
import sys
import textwrap

from heat_fixes import loader, opts, version
from heat_fixes.cli import heat_conf, loader_file
from heat_fixes.patching import changes, discovery, judgement

INTRODUCTION = """\
# How your stacks behave with heat-fixes

This cloud's Heat runs with heat-fixes {version}. When a fix changes what happens to a resource, that resource gets a
FIX_COMPLETE event. Each item below ends with the name of its fix.
"""


def run(args: argparse.Namespace) -> int:
    conf = heat_conf.load(args)
    heat_conf.check_values(conf)
    if not loader_file.present(conf.plugin_dirs):
        print("heat-fixes is not enabled in this configuration. This is what enabling it changes.", file=sys.stderr)
        heat_conf.assume_enabled(conf)
    heat_conf.require_plugins()
    fixes = {name: discovery.fixes()[name] for name in loader.active()}
    if not conf.convergence_engine:
        fixes = {name: fix for name, fix in fixes.items() if not fix.convergence_only}

    print(INTRODUCTION.format(version=version.installed()))
    if opts.projects() is not None:
        print("Only the projects that the operator has chosen get the fixes, unless an item says otherwise.\n")
    print("## What can cost you something\n")
    print(changes.risks(fixes, _label) or "Nothing.\n")
    print("## What else a stack that works today may notice\n")
    print(changes.harmless(fixes, _label) or "Nothing.\n", end="")
    if args.details:
        print("\n## What is repaired\n")
        print(changes.repairs(fixes, _label) or "Nothing.\n", end="")
    elif set(loader.for_all_projects()) & set(fixes):
        names = ", ".join(f"`{name}`" for name in loader.for_all_projects() if name in fixes)
        print("\n" + textwrap.fill(f"These fixes apply to all projects: {names}.", changes.WIDTH))
    if conf.observe_on_update:
        print("\nOn this cloud each update observes its resources, so what is said of `--converge` holds for all.")
    return 0


def _label(name: str) -> str:
    verdict = loader.verdicts[name]
    if verdict.state is judgement.State.DISPLACED:
        return f"`{name}`, but not for {', '.join(verdict.winners)}"
    return f"`{name}`, for all projects" if verdict.is_for_all_projects else f"`{name}`"
