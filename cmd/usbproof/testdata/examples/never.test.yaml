version: 1
rules: [never.rules.yaml]
tests:
  - name: on the limits
    trace: [{descriptor: DEVICE_QUALIFIER, status: stall}, {request: 1, latency: 20ms}]
    expect: {no-stall-at-all: pass, quick-requests: pass}
  - name: slow
    trace: [{request: 1, latency: 100ms}]
    expect: {quick-requests: warning}
  - name: past the limits
    trace: [{request: 1, status: stall, latency: 101ms}]
    expect: {no-stall-at-all: fail, quick-requests: fail}
