- job:
    name: heat-fixes-verify
    parent: heat-functional
    description: |
      Deploy Heat with heat-fixes on DevStack, and run ``heat-fixes verify``.

      .. zuul:jobvar:: heat_fixes_verify_args
         :default: []

         More arguments for ``heat-fixes verify``, such as ``--also`` or
         ``--skip`` for a switch that ``devstack_localrc`` changes.
    run: playbooks/verify.yaml
    required-projects:
      - name: x/heat-fixes
        override-checkout: main
    vars:
      heat_fixes_verify_args: []
      devstack_plugins:
        heat-fixes: https://opendev.org/x/heat-fixes main

- job:
    name: heat-fixes-verify-legacy
    parent: heat-fixes-verify
    description: The same, on the legacy engine.
    vars:
      devstack_local_conf:
        post-config:
          $HEAT_CONF:
            DEFAULT:
              convergence_engine: false

- job:
    name: heat-fixes-functional
    parent: heat-functional
    description: Run Heat's own functional tests on an engine with heat-fixes.
    required-projects:
      - name: x/heat-fixes
        override-checkout: main
    vars:
      devstack_plugins:
        heat-fixes: https://opendev.org/x/heat-fixes main

- project:
    check:
      jobs: &jobs
        - heat-fixes-functional
        - heat-fixes-verify
        - heat-fixes-verify-legacy
    gate:
      jobs: *jobs
