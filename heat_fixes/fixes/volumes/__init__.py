# SPDX-License-Identifier: Apache-2.0
"""Fixes for Cinder's volumes."""
