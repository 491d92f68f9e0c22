# A data-acquisition device: it streams frames on a bulk endpoint while it is
# told to, and answers commands on a pair of interrupt endpoints.
#
#   usbproof demo --bench examples/daq/bench.yaml
#   usbproof demo --bench examples/daq/bench.yaml --fault lost-frame
#   usbproof demo --bench examples/daq/bench.yaml --fault slow-reply
version: 1
devices:
  - name: daq
    id: 1209:0001
    port: 1-1
    suites: [bulk, interrupt]
    rules: [daq.rules.yaml]
    workloads:
      bulk:
        in: 0x85
        pattern: none # real samples, so there is nothing to compare
        size: 16KiB
        depth: 4
        count: 128
        setup: [{request_type: vendor, request: 0x01, value: 1}] # start sampling
        teardown: [{request_type: vendor, request: 0x01, value: 0}]
      interrupt:
        loopback: {out: 0x07, in: 0x87}
        depth: 1 # one command at a time
        count: 100
        timeout: 5s
