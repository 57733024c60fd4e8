# SPDX-License-Identifier: Apache-2.0
"""Wait for ever where stock Heat fails."""

from heat_fixes import Fix


class Failure:
    def handle_create(self):
        return None

    def check_create_complete(self, cookie):
        return False


FIX = Fix(__doc__, mixins={"OS::Heat::TestResource": Failure})
