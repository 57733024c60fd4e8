# SPDX-License-Identifier: Apache-2.0
"""Find the fixes, check that they fit this Heat, and install them."""
