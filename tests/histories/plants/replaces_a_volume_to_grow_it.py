# SPDX-License-Identifier: Apache-2.0
"""Make a new, empty volume of the new size."""

from heat_fixes import Fix


class Volume:
    def needs_replace_with_prop_diff(self, changed_properties_set, after_props, before_props):
        return "size" in changed_properties_set


FIX = Fix(__doc__, mixins={"OS::Cinder::Volume": Volume})
