# SPDX-License-Identifier: Apache-2.0
"""Read heat.conf, and load the plugins that it names, just as heat-engine does."""

from __future__ import annotations

import argparse
import contextlib
import os
import re
import sys
from typing import Any, Iterable

from heat.common import config  # noqa: F401 (registers Heat's options)
from oslo_config import cfg

from heat_fixes.cli.errors import CommandError
from heat_fixes.cli.plugin_dir import PLUGIN_DIR

DEFAULT_DIRECTORIES = ("~/.heat", "/etc/heat")


def load_plugins() -> None:
    """Fill Heat's registry as an engine does. Whatever a plugin raises passes through."""
    from heat.engine import resources

    with contextlib.redirect_stdout(sys.stderr):  # a plugin may print
        resources.initialise()


def require_plugins() -> None:
    try:
        load_plugins()
    except Exception as error:
        raise CommandError(f"a plugin in plugin_dirs raises {error!r}. Repair or remove that plugin.") from None


def assume_enabled(conf: Any) -> None:
    """Have `load_plugins` load the package, to say what `enable` would bring."""
    conf.set_override("plugin_dirs", [*conf.plugin_dirs, str(PLUGIN_DIR)])


def is_found(conf: Any) -> bool:
    return bool(conf.config_file or conf.config_dirs)


def load(args: argparse.Namespace) -> Any:
    if not (args.config_before or args.config_after):
        for directory in map(os.path.expanduser, DEFAULT_DIRECTORIES):
            if os.path.isdir(directory) and not os.access(directory, os.X_OK):  # oslo.config would find no file there
                raise _not_permitted(directory)
    try:
        cfg.CONF([*args.config_before, *args.config_after], project="heat", prog="heat-engine")
    except cfg.ConfigFilesPermissionDeniedError as error:
        raise _not_permitted(", ".join(error.config_files)) from None
    except (cfg.Error, OSError, ValueError) as error:
        raise _unreadable(str(error)) from None
    for directory in cfg.CONF.config_dirs:
        if not os.access(directory, os.R_OK | os.X_OK):  # oslo.config would take it for empty
            raise _not_permitted(directory)
    try:
        cfg.CONF.plugin_dirs  # noqa: B018 (values are parsed when first read)
    except (cfg.Error, ValueError) as error:
        raise _unreadable(str(error)) from None
    if not is_found(cfg.CONF):
        print("No heat.conf was found, so Heat's defaults apply. To name one, use --config-file.", file=sys.stderr)
    return cfg.CONF


def check_values(conf: Any) -> None:
    """Read Heat's own options now, or a bad one would later be taken for some other failure. It stops an engine too."""
    for section, options in (("DEFAULT", conf), ("database", conf.get("database", {}))):
        for name in options:
            try:
                options[name]
            except ValueError:  # its message quotes the value, which may be a secret
                raise _unreadable(f"[{section}] {name} has a value that this option does not take") from None
            except cfg.Error:
                continue  # it refers to an option that only a running engine registers


def comment_in(plugin_dirs: Iterable[str]) -> str | None:
    """Return what to say if a comment on the line of plugin_dirs has become part of a path."""
    for directory in plugin_dirs:
        if re.search(r"\s[#;]|^[#;]", directory) and not os.path.isdir(directory):
            return f"Heat takes the comment for part of the path {directory!r}. Move it to a line of its own."
    return None


def _unreadable(cause: str) -> CommandError:
    return CommandError(f"cannot read the configuration: {cause}. Correct that, or name another --config-file.")


def _not_permitted(path: str) -> CommandError:
    return CommandError(f"cannot read the configuration: permission denied for {path}. Run this as root or as heat.")
