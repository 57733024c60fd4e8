# SPDX-License-Identifier: Apache-2.0
"""Look up, detach, save and restore Neutron ports."""
