# SPDX-License-Identifier: Apache-2.0
PROBE_SYMPTOMS = ["Unable to find network"]
