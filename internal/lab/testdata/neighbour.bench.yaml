version: 1
devices:
  - name: neighbour
    id: 1209:0001
    port: 1-2
    suites: [bulk]
    workloads:
      bulk: {in: 0x81, pattern: mod63, size: 4KiB, count: 128}
