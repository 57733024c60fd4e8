# SPDX-License-Identifier: Apache-2.0
"""Fixes for ResourceGroup and the scaling groups."""
