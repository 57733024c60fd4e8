# SPDX-License-Identifier: Apache-2.0
PROBE_SYMPTOMS = ["lost their ports", "Cannot update the fixed_ips"]
