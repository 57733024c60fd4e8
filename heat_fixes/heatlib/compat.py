# SPDX-License-Identifier: Apache-2.0
"""Import what differs between releases of Heat and of Python."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from functools import cached_property
else:
    # Up to Python 3.11, functools' has one lock for all instances, so one slow call would hold up every stack.
    from sqlalchemy.util import memoized_property as cached_property

try:
    from heat.db import api as db_api, models
except ImportError:
    from heat.db.sqlalchemy import api as db_api, models

__all__ = ["cached_property", "db_api", "models"]
