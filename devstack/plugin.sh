# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# DevStack sources this file once for each phase, so it must never call exit.

function heat_fixes_require_order {
    if [[ ,$DEVSTACK_PLUGINS, == *,heat-fixes,* && ,${DEVSTACK_PLUGINS#*heat-fixes}, == *,heat,* ]]; then
        die $LINENO "Heat's plugin rewrites heat.conf. In local.conf, put 'enable_plugin heat-fixes' after 'enable_plugin heat'."
    fi
}

# Print plugin_dirs as a bare list. Setting the option replaces Heat's default, so spell that out.
function heat_fixes_plugin_dirs {
    local dirs
    dirs=$(iniget "$HEAT_CONF" DEFAULT plugin_dirs | sed -E -e "s/^[\"']|[\"']$//g" -e 's/ *, */,/g' -e 's/,$//')
    echo "${dirs:-/usr/lib64/heat,/usr/lib/heat,/usr/local/lib/heat,/usr/local/lib64/heat}"
}

function heat_fixes_is_in_plugin_dirs {
    [[ ,$(heat_fixes_plugin_dirs), == *,"$("$HEAT_BIN_DIR/heat-fixes" plugin-dir)",* ]]
}

# Read the JSON of `status`. A security fix that the job has left off is a Failure there, and is what the job wants.
function heat_fixes_has_an_unwanted_failure {
    ! python3 -c 'import json, sys
sys.exit(any(each["result"] == 2 and each.get("state") != "off" for each in json.load(sys.stdin)["checks"]))'
}

function heat_fixes_configure {
    local variable switch report status=0
    for variable in "${!HEAT_FIX_@}" "${!HEATFIXES_@}"; do
        die $LINENO "$variable is ignored. The variables of heat-fixes start with HEAT_FIXES_."
    done
    if ! heat_fixes_is_in_plugin_dirs; then
        iniset "$HEAT_CONF" DEFAULT plugin_dirs "$(heat_fixes_plugin_dirs),$("$HEAT_BIN_DIR/heat-fixes" plugin-dir)"
    fi
    for variable in "${!HEAT_FIXES_@}"; do
        switch=${variable#HEAT_FIXES_}
        if [[ -n ${!variable} && ! $switch =~ ^(DIR|REPO|BRANCH)$ ]]; then
            iniset "$HEAT_CONF" heat_fixes "${switch,,}" "${!variable}"
        fi
    done
    "$HEAT_BIN_DIR/heat-fixes" status --config-file "$HEAT_CONF" || status=$?
    if ((status > 0)); then
        report=$("$HEAT_BIN_DIR/heat-fixes" status --json --config-file "$HEAT_CONF") || true
        if ((status > 2)) || heat_fixes_has_an_unwanted_failure <<<"$report"; then
            die $LINENO "heat-engine would not load heat-fixes as configured; see the table above."
        fi
        for variable in "${!HEAT_FIXES_@}"; do
            switch=${variable#HEAT_FIXES_}
            if [[ $report == *"\"[heat_fixes] ${switch,,}\""* ]]; then
                die $LINENO "$variable names no switch of heat-fixes; the table above has the nearest."
            fi
        done
    fi
}

if is_service_enabled h-eng; then
    case "$1 ${2:-}" in
    "stack install")
        heat_fixes_require_order
        echo_summary "Installing heat-fixes"
        setup_develop "$HEAT_FIXES_DIR"
        ;;
    "stack post-config")
        heat_fixes_require_order
        echo_summary "Configuring heat-fixes"
        heat_fixes_configure
        ;;
    "stack extra")
        if ! heat_fixes_is_in_plugin_dirs; then
            die $LINENO "plugin_dirs was overwritten, by local.conf or a later plugin. Enable heat-fixes last."
        fi
        ;;
    "unstack "*)
        # Nothing of ours runs: Heat's plugin stops the engine.
        ;;
    "clean "*)
        # Heat's plugin deletes heat.conf, and our settings with it.
        pip_uninstall heat-fixes
        ;;
    esac
fi
