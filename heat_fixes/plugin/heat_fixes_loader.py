# SPDX-License-Identifier: Apache-2.0
"""Hand heat-fixes to heat-engine. `heat-fixes enable` copies this file, and `disable` removes the copy."""

from typing import Any

from oslo_log import log


def resource_mapping() -> Any:
    # An exception here would stop the engine, and a copy can outlive the package.
    try:
        from heat_fixes import loader

        return loader.resource_mapping()
    except Exception as error:
        log.getLogger("heat_fixes").error(
            "heat-fixes is not loaded, so Heat runs as stock: %r. Reinstall the package, or delete %s.",
            error,
            __file__,
        )
        return {}
