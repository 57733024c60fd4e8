# SPDX-License-Identifier: Apache-2.0
PROBE_SYMPTOMS = ["only one of the changes"]
