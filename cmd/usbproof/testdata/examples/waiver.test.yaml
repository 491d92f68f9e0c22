version: 1
rules: [waiver.rules.yaml]
x-lossy: &lossy {type: isochronous, endpoint: 0x83, length: 90, packets: 10, lost_packets: 1}
tests:
  - name: on its last day
    date: 2027-03-01
    trace: [*lossy]
    expect: {isochronous-loss: waived}
  - name: a day later
    date: 2027-03-02
    trace: [*lossy]
    expect: {isochronous-loss: fail}
  - name: on another endpoint
    date: 2027-03-01
    trace: [{<<: *lossy, endpoint: 0x84}]
    expect: {isochronous-loss: fail}
