# SPDX-License-Identifier: Apache-2.0
"""heat-fixes scan"""

from __future__ import annotations

import argparse
import shlex
import uuid

from oslo_utils import uuidutils

from heat_fixes.cli import findings, heat_conf, heat_database, scan_report
from heat_fixes.cli.errors import CommandError
from heat_fixes.heatlib import stored_stacks


def run(args: argparse.Namespace) -> int:
    conf = heat_conf.load(args)
    heat_conf.check_values(conf)
    with heat_database.reading(conf):
        heat_conf.require_plugins()
        project = None if args.project is None else _project_id(args.project)
        if args.stack is not None and not stored_stacks.count(project, args.stack):
            raise CommandError(f"there is no top stack {args.stack!r}. Give its name or ID, and check --project.")
        found, unreadable = findings.search(project, args.stack)

    if args.finding:
        found = [each for each in found if each.finding in args.finding]
    damaged = {each.stack_id for each in found if each.finding == "damaged"}
    found.sort(key=lambda each: each.stack_id not in damaged)
    if args.json:
        scan_report.print_json(found, unreadable)
    else:
        scan_report.print_table(found, unreadable, args.finding, args.removal)
    if unreadable:
        raise CommandError(
            f"{len(unreadable)} stacks could not be read. Check auth_encryption_key and environment_dir."
        )
    return 1 if found and args.exit_code else 0


def _project_id(text: str) -> str:
    """Heat's database has no project's name, and heat.conf no user who may ask Keystone for it."""
    if stored_stacks.count(text, None):
        return text
    if not uuidutils.is_uuid_like(text.strip()):
        raise CommandError(
            f"no stack has the project ID {text!r}. If that is a name, get its ID with"
            f" `openstack project show -f value -c id {shlex.quote(text)}`."
        )
    project_id = uuid.UUID(text.strip()).hex
    if not stored_stacks.count(project_id, None):
        raise CommandError(f"no stack has the project ID {project_id}. Check the ID, and [database] connection.")
    return project_id
