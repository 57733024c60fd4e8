# SPDX-License-Identifier: Apache-2.0
PROBE_SYMPTOMS = ["the cloud's key was wiped"]
