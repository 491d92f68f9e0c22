# The device is never told to stream, so every read is left waiting.
version: 1
devices:
  - name: silent
    id: 1209:0001
    wait: 1m
    suites: [bulk, interrupt, isochronous]
    workloads:
      bulk: {in: 0x85, size: 4KiB, depth: 16, count: 64, timeout: 200ms}
      interrupt: {in: 0x83, depth: 16, count: 64, timeout: 200ms}
      isochronous: {out: 0x04, count: 50, timeout: 1m}
