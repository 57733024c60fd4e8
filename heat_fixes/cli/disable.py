"""heat-fixes disable"""

import argparse

from heat_fixes.cli import heat_conf, loader_file
from heat_fixes.cli.errors import CommandError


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
    if not copies:
        print("Not enabled: no directory of plugin_dirs has the loader file.")
    return 0
