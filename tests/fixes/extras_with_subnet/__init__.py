# SPDX-License-Identifier: Apache-2.0
PROBE_SYMPTOMS = ["no_fixed_ips"]
