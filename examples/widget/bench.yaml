# A sensor that streams samples over bulk once it is told to, reports its
# state over interrupt, and has a scratch buffer behind two vendor requests.
version: 1
devices:
  - name: widget
    id: 1209:0001
    # With a port, the capture starts before the device is there, and so
    # holds its enumeration. A serial number would do to tell two apart.
    port: 1-2
    suites: [chapter9, control, bulk, interrupt, power]
    allow: [halt]
    rules: [builtin:standard]
    workloads:
      control:
        loopback:
          out: {request_type: vendor, request: 0x5b}
          in: {request_type: vendor, request: 0x5c}
        size: 256
      bulk:
        in: 0x82
        pattern: none # real samples, so there is nothing to compare
        duration: 10s
        setup: [{request_type: vendor, request: 0x01, value: 1}]
        teardown: [{request_type: vendor, request: 0x01, value: 0}]
      interrupt:
        in: 0x83
        count: 200
        timeout: 500ms
