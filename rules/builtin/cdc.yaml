# For CDC-ACM serial ports. Use it beside builtin:standard, which lets a device
# refuse any class request. It needs the device's descriptors in the trace.
version: 1

rules:
  - name: cdc-line-requests
    why: A device may decline these in its bmCapabilities, but most serial programs then cannot open the port.
    never: {class: cdc, subclass: 2, request: [SET_LINE_CODING, GET_LINE_CODING, SET_CONTROL_LINE_STATE], status: stall}
    severity: warning
    optional: true

  - name: cdc-line-coding-size
    why: The line coding is 7 bytes long.
    never: {class: cdc, request: GET_LINE_CODING, short: true, length: {under: 7}}
    optional: true

  - name: cdc-ends-transfers
    why: Data that fills its last packet reaches the application only once a zero-length packet follows.
    never: {class: cdc-data, type: bulk, direction: in, status: cancelled, length: {min: 1}}
    severity: warning
    optional: true
