# SPDX-License-Identifier: Apache-2.0
"""What the fixes know of Heat."""
