version: 1
devices:
  - name: endless
    id: 1209:0001
    port: 1-1
    suites: [bulk]
    workloads:
      bulk: {in: 0x81, pattern: mod63, duration: 1h}
