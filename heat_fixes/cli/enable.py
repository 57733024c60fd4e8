# SPDX-License-Identifier: Apache-2.0
"""heat-fixes enable"""

import argparse
import contextlib
import os
from pathlib import Path

from heat_fixes.cli import heat_conf, loader_file
from heat_fixes.cli.errors import CommandError
from heat_fixes.cli.plugin_dir import PLUGIN_DIR


def run(args: argparse.Namespace) -> int:
    conf = heat_conf.load(args)
    plugin_dirs = [directory for directory in conf.plugin_dirs if directory]
    if not heat_conf.is_found(conf):
        print(
            f"Assuming that the engines use Heat's default plugin_dirs: {','.join(plugin_dirs)}. If their heat.conf"
            " sets that option, they will not load heat-fixes from there."
        )
    for path in loader_file.present(plugin_dirs)[:1]:
        if not loader_file.is_loader(path):
            raise CommandError(f"{path} is not the loader of heat-fixes, and would hide it. Rename that file.")
        print(f"Already enabled, by {path}. Restart every heat-engine that is older than that file.")
        return 0

    comment = heat_conf.comment_in(plugin_dirs)
    if comment:
        raise CommandError(comment)

    # A relative directory depends on where the engine starts. Of those to create, /usr/local is the operator's.
    usable = [Path(directory) for directory in plugin_dirs if os.path.isabs(directory)]
    for directory in sorted(usable, key=lambda each: (not os.path.isdir(each), each.parts[1:3] != ("usr", "local"))):
        if not loader_file.can_write(directory):
            continue
        if args.dry_run:
            print(f"Would write {directory / loader_file.NAME}. Nothing was changed.")
            return 0
        with contextlib.suppress(OSError):
            print(f"Wrote {loader_file.write(directory)}. {loader_file.RESTART}")
            return 0
    print("plugin_dirs = " + ",".join([*plugin_dirs, str(PLUGIN_DIR)]))
    raise CommandError(
        "no directory of plugin_dirs can be written. Run this as root, or put the line above into [DEFAULT] of"
        " heat.conf, in place of any other plugin_dirs line, and restart every heat-engine."
    )
