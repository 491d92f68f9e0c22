version: 1
devices:
  - name: sourcesink
    id: 0525:a4a0
    suites: [control, bulk]
    workloads:
      control:
        loopback:
          out: {request_type: vendor, request: 0x5b}
          in: {request_type: vendor, request: 0x5c}
        size: 256
        count: 100
      bulk: {in: 0x81, out: 0x02, pattern: mod63, size: 4KiB, depth: 4, count: 128}
