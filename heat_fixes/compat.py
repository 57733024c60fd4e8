# SPDX-License-Identifier: Apache-2.0
"""What differs between releases of Heat, found by looking at the code."""

from __future__ import annotations

try:
    from heat.db import api as db_api
    from heat.db import models
except ImportError:
    from heat.db.sqlalchemy import api as db_api
    from heat.db.sqlalchemy import models

__all__ = ["db_api", "models"]
