# SPDX-License-Identifier: Apache-2.0
"""Delete a resource ahead of its turn, for a successor that needs its place, and replace it if it is wanted again."""

from __future__ import annotations

import contextlib

from heat.common import exception
from oslo_db import exception as db_exception

from heat_fixes import passive, runs
from heat_fixes.heatlib import marks, replacements
from heat_fixes.heatlib.classes import Properties, Resource, Row

DELETED_FIRST = "heat_fixes_deleted_first"


class MayBeDeletedFirst(Resource):
    """The base of a mixin. Its row still says COMPLETE then, so going back would find nothing to do."""

    @passive
    def needs_replace(self, after_props: Properties) -> bool:
        if DELETED_FIRST in self.data():
            if self.needs_replace_failed():  # it asks the cloud, which may have refused the deletion
                return True
            if runs.is_real(self.stack):
                self.data_delete(DELETED_FIRST)
        return super().needs_replace(after_props)


def is_allowed(new: Resource, old: Row, is_in_error: bool) -> bool:
    """Delete no resource that works, unless the template consents. One whose update has failed may work."""
    place = replacements.successor(new, old)
    rows = replacements.rows_up_to(old, place.stack_id) if place else [old]
    is_given_up = any(marks.is_unhealthy(row) or (row.action, row.status) == ("CREATE", "FAILED") for row in rows)
    return is_in_error or is_given_up or marks.consents_at_or_above(new) or marks.has_taken_in_an_unfinished_update(old)


def refusal(cause: str) -> Exception:
    return exception.Error(f"{cause} To let heat-fixes delete that first, give the new resource {marks.CONSENT}.")


def note(new: Resource, old: Row) -> None:
    """Call this before the deletion."""
    if new.action == new.CREATE:
        new.data_set(marks.HAS_TAKEN, "true")
    # Heat may have deleted the row by now.
    with contextlib.suppress(exception.NotFound, db_exception.DBReferenceError):
        with replacements.loaded(new.context, old) as resource:
            resource.data_set(DELETED_FIRST, "true")
