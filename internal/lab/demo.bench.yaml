# The bench of "usbproof demo". Each demo writes this file afresh, so edit a copy.
version: 1
devices:
  - name: demo
    id: 1209:0001
    # With a port, the capture starts before the device arrives, and so holds its enumeration.
    port: 1-1
    wait: 12s
    suites: [chapter9, control, bulk, interrupt, isochronous, mixed, power, enumeration]
    allow: all
    rules: [demo.rules.yaml]
    workloads:
      control:
        in: {request_type: vendor, request: 0x5d}
        out: {request_type: vendor, request: 0x5e}
        loopback:
          out: {request_type: vendor, request: 0x5b}
          in: {request_type: vendor, request: 0x5c}
        size: 256
        count: 100
        pattern: mod63
        timeout: 5s
      bulk:
        in: 0x81
        out: 0x01
        loopback: {out: 0x02, in: 0x82}
        pattern: mod63
        size: 16KiB
        depth: 4
        count: 256
        timeout: 5s
      interrupt:
        in: 0x83
        out: 0x03
        loopback: {out: 0x07, in: 0x87}
        pattern: none
        steady: true
        count: 50
        timeout: 5s
        # The sensor reports only while it is told to.
        setup: [{request_type: vendor, request: 0x01, value: 1}]
        teardown: [{request_type: vendor, request: 0x01, value: 0}]
      isochronous:
        in: 0x84
        out: 0x04
        loopback: {out: 0x06, in: 0x86}
        pattern: mod63
        packets: 8
        depth: 4
        count: 32
      mixed: {duration: 200ms}
      enumeration: {count: 2}
      soak: {duration: 10s}
