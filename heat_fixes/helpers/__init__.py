# SPDX-License-Identifier: Apache-2.0
"""What the fixes, the dry run and `scan` need to know about templates and stored stacks."""
