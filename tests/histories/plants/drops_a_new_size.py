# SPDX-License-Identifier: Apache-2.0
"""Overlook a change of a volume's size."""

from heat_fixes import Fix


class Volume:
    def update_template_diff_properties(self, after_props, before_props):
        changed = super().update_template_diff_properties(after_props, before_props)
        changed.pop("size", None)
        return changed


FIX = Fix(__doc__, mixins={"OS::Cinder::Volume": Volume})
