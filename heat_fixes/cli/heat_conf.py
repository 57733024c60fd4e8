# SPDX-License-Identifier: Apache-2.0
"""Read heat.conf, and load the plugins that it names, just as heat-engine does."""

from __future__ import annotations

import argparse
import contextlib
import sys
from typing import Any

from heat.common import config  # noqa: F401 (registers Heat's options)
from oslo_config import cfg

from heat_fixes.cli.errors import CommandError


def load_plugins() -> None:
    """Fill Heat's registry as an engine does. Whatever a plugin raises passes through."""
    from heat.engine import resources

    with contextlib.redirect_stdout(sys.stderr):  # a plugin may print
        resources.initialise()


def load(args: argparse.Namespace) -> Any:
    try:
        cfg.CONF([*args.config_before, *args.config_after], project="heat", prog="heat-engine")
        cfg.CONF.plugin_dirs  # noqa: B018 (values are parsed when first read)
    except (cfg.Error, OSError, ValueError) as error:
        raise CommandError(
            f"cannot read the configuration: {error}. Correct that, or name another --config-file."
        ) from None
    if not (cfg.CONF.config_file or cfg.CONF.config_dirs):
        print("No heat.conf was found, so Heat's defaults apply. To name one, use --config-file.", file=sys.stderr)
    return cfg.CONF
