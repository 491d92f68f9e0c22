# A night on a rig with three buses. rig.sh plays its flash tool and its power switch.
version: 1
x-board: &board
  id: 1209:0001
  bootloader: 0483:df11
  speed: high
  wait: 3s
  suites: [bulk]
  firmware: {image: ${image}, version: 2.00}
  workloads:
    bulk: {in: 0x81, pattern: mod63, size: 1KiB, count: 32}
devices:
  # It was left in its bootloader, and its flash tool fails once.
  - <<: *board
    name: healthy
    serial: BOARD1
    flash: {run: [sh, rig.sh, flash-second-time, "1", ${image}]}
    power_cycle: {run: [sh, rig.sh, bootloader, "1"]}
  - <<: *board
    name: regressed
    port: 3-1
    flash: {run: [sh, rig.sh, flash, "31", ${image}, stall]}
    power_cycle: {run: [sh, rig.sh, flash, "31", ${image}]}
  # It would boot after a power cycle, which must not be tried.
  - <<: *board
    name: gone
    port: 5-1
    flash: {run: [sh, rig.sh, flash, "61", ${image}, never]}
    power_cycle: {run: [sh, rig.sh, flash, "61", ${image}]}
