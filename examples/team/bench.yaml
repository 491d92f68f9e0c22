# On a rig, "go test" runs the specs alone, and "usbproof run" runs them after chapter9.
# Without one: usbproof demo --bench bench.yaml
version: 1
devices:
  - name: widget
    id: 1209:0001
    wait: 30s
    suites: [chapter9]
    workloads:
      bulk: {in: 0x81, pattern: mod63, count: 64}
    steps:
      - {name: widget-specs, run: [go, test]}
