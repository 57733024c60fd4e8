# SPDX-License-Identifier: Apache-2.0
"""The `heat-fixes` command."""
