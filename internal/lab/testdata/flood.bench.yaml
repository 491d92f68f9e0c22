# Twice as much data as usbmon's ring holds.
version: 1
devices:
  - name: flood
    id: 1209:0001
    port: 1-1
    suites: [bulk]
    workloads:
      bulk: {in: 0x81, pattern: none, size: 64KiB, depth: 4, count: 512}
