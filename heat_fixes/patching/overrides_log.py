# SPDX-License-Identifier: Apache-2.0
"""Keep Heat from warning of each type that the package overrides. The fixes' own lines name them."""

from __future__ import annotations

import logging
from typing import Callable, Mapping

from heat_fixes.heatlib import stock

REGISTRY_LOG = logging.getLogger("heat.engine.environment")


def silence(classes: Mapping[str, type]) -> Callable[[], None]:
    """Return the function that ends it. A warning about any other plugin's class still passes."""

    def is_worth_logging(record: logging.LogRecord) -> bool:
        details = record.args if isinstance(record.args, dict) else {}
        name = details.get("path") or details.get("name", "")
        if name not in classes:
            return True
        if "status" in details:
            return False  # Heat has just said that of the stock class
        return (details.get("was"), details.get("now")) != (str(stock.classes()[name]), str(classes[name]))

    REGISTRY_LOG.addFilter(is_worth_logging)
    return lambda: REGISTRY_LOG.removeFilter(is_worth_logging)
