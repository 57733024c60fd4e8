# SPDX-License-Identifier: Apache-2.0
"""Play generated histories of a stack, and hold each step to the invariants in docs/testing.md."""
