version: 1
devices:
  - name: soak
    id: 1209:0001
    port: 1-1
    suites: [soak]
    capture: {rotate: 64KiB}
    workloads:
      bulk: {in: 0x81, out: 0x01, pattern: mod63, size: 1KiB}
      interrupt: {in: 0x88, pattern: mod63}
      soak: {duration: 300ms}
