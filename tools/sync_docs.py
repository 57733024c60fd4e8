#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Make the docs speak of the installed fixes only. A package build runs this.

    python3 tools/sync_docs.py [--check] [DIRECTORY]

It writes the sample config, the list of exceptions and the page of effects. It removes each table row and list item
that links to a page which is gone. With --check it writes nothing, and fails if it would have.
It warns if the build lacks a security fix that the installed Heat needs.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

import effects_page

from heat_fixes.patching import changes, discovery, judgement

# A row, or an item with the lines that continue it.
ENTRY = re.compile(r"^\|.*\n|^( *)- .*\n(?:\1  (?! *- ).*\n)*", re.MULTILINE)
IN_EXAMPLES = {"group_template_version", "keep_group_ports", "same_stack_names"}
LINK = re.compile(r"\]\(([^):#]+\.md)")


def without_dead_entries(page):
    def keep(entry):
        targets = [page.parent / link for link in LINK.findall(entry[0])]
        is_dead = any(target.parent.name == "fixes" and not target.exists() for target in targets)
        return "" if is_dead else entry[0]

    text = ENTRY.sub(keep, page.read_text())
    for dropped in IN_EXAMPLES - discovery.entry_points().keys():
        text = text.replace(dropped, "some_fix").replace(dropped.upper(), "SOME_FIX")
    return text


def sample_config():
    generator = [sys.executable, "-m", "oslo_config.generator", "--namespace", "heat_fixes", "--wrap-width", "100"]
    return subprocess.check_output(generator, text=True)


def with_exceptions(design):
    """Put each fix's `risks` and `changes` in place of the list under the heading."""
    fixes = discovery.fixes()
    listed = changes.risks(fixes, effects_page.link) + changes.harmless(fixes, effects_page.link)
    return re.sub(r"(## Exceptions\n\n(?:.+\n)+\n)(?:[- ] .*\n)*", lambda match: match[1] + listed, design)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--check", action="store_true")
    parser.add_argument("directory", nargs="?", type=Path, default=Path(__file__).resolve().parents[1])
    args = parser.parse_args()
    wanted = {args.directory / "docs/heat_fixes.conf.sample": sample_config()}
    for page in [*args.directory.glob("*.md"), *args.directory.glob("docs/**/*.md")]:
        wanted[page] = without_dead_entries(page)
    design = args.directory / "docs/design.md"
    wanted[design] = with_exceptions(wanted[design])
    wanted[args.directory / "docs/effects.md"] = effects_page.text_of(discovery.fixes())
    for name, cause in judgement.lacking().items():
        print(f"Warning: {name}: {cause}.", file=sys.stderr)
    stale = [path for path, text in wanted.items() if path.read_text() != text]
    if args.check and stale:
        sys.exit(f"Out of date: {', '.join(path.name for path in stale)}. Run tools/sync_docs.py.")
    for path in stale:
        path.write_text(wanted[path])


main()
