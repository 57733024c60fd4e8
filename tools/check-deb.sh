#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Build the Debian package from what is committed, install it beside Debian's own Heat, and verify that engine.
# It changes the system, so run it as root on a Debian 12 that you can throw away: tools/run.py test -e debian
set -euo pipefail

work=$(mktemp -d)
policy=/usr/sbin/policy-rc.d
cleanup=("$work")
trap 'rm -rf "${cleanup[@]}"' EXIT

# Left alone, apt starts system-wide services that listen everywhere.
if [[ ! -e $policy ]]; then
    cleanup+=("$policy")
    printf '#!/bin/sh\nexit 101\n' >"$policy"
    chmod 755 "$policy"
fi
answer=0
"$policy" heat-engine start || answer=$?
if ((answer != 101)); then
    echo "$policy lets apt start services. Make it exit 101 first." >&2
    exit 1
fi

git archive --prefix=heat-fixes/ HEAD | tar -x -C "$work"
(
    export DEBIAN_FRONTEND=noninteractive PATH=/usr/sbin:/usr/bin:/sbin:/bin
    cd "$work/heat-fixes"
    apt-get update -qq
    apt-get build-dep -qq --no-install-recommends .
    apt-get install -qq --no-install-recommends heat-engine lintian
    dpkg-buildpackage --no-sign
    lintian --fail-on error,warning ../*.changes
    apt-get install -qq --reinstall ../python3-heat-fixes_*.deb
)
status=0
python -m tests.debian_engine || status=$?
# Any Heat on this machine would load it from /usr/lib/heat.
apt-get remove -qq python3-heat-fixes
exit "$status"
