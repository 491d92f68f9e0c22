version: 1
devices:
  - name: board
    port: 1-1
    wait: 5s
    suites: [control]
    firmware: {version: ${version}}
    flash: {run: [sh, rig.sh, flash, "1", /dev/null, ${first}]}
    power_cycle: {run: [sh, rig.sh, flash, "1", /dev/null, ${later}]}
    workloads: {control: {count: 30, in: {request_type: vendor, request: 0x5d}, timeout: 1s}}
