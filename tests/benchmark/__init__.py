# SPDX-License-Identifier: Apache-2.0
"""Measure stock Heat and the package side by side, on the embedded cloud."""
