# SPDX-License-Identifier: Apache-2.0
"""Add edges to a stack's dependency graph."""
