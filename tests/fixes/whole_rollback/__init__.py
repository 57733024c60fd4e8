# SPDX-License-Identifier: Apache-2.0
PROBE_SYMPTOMS = ["the rollback has left the resource out"]
