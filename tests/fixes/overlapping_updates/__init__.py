# SPDX-License-Identifier: Apache-2.0
PROBE_SYMPTOMS = ["one update replaced a resource", "resource with id"]
