# SPDX-License-Identifier: Apache-2.0
"""heat-fixes disable"""

import argparse
import sys

from heat_fixes.cli import heat_conf, loader_file
from heat_fixes.cli.errors import CommandError
from heat_fixes.patching import discovery, judgement


def run(args: argparse.Namespace) -> int:
    found = loader_file.present(heat_conf.load(args).plugin_dirs)
    copies = [path for path in found if loader_file.is_copy(path)]
    for path in copies:
        try:
            path.unlink()
        except OSError as error:
            raise CommandError(f"cannot remove {path}: {error.strerror}. Run this as root.") from None
        print(f"Removed {path}. {loader_file.RESTART}")
    for path in found:
        if path not in copies and loader_file.is_loader(path):
            raise CommandError(
                f"engines still load {path}, which `enable` did not write. Take {path.parent} out of plugin_dirs,"
                " or remove the distribution's package."
            )
    if copies:
        _warn_of_dependents()
    else:
        print("Not enabled: no directory of plugin_dirs has the loader file.")
    return 0


def _warn_of_dependents() -> None:
    names = []
    for name, fix in discovery.fixes().items():
        if fix.can_be_depended_on and judgement.may_be_needed(fix):
            names.append(name)
    if names:
        print(
            f"Warning: stacks may depend on {', '.join(names)}."
            " Run `heat-fixes scan` before the restart, to see which do and what to change in them.",
            file=sys.stderr,
        )
