version: 1
rules: [cookbook.rules.yaml]
x-anchors:
  - &stream {type: bulk, endpoint: 0x81, length: 2000}
  - &frames {type: bulk, endpoint: 0x82}
  - &report {type: interrupt, endpoint: 0x83, length: 8, latency: 8ms}
  - &audio {type: isochronous, endpoint: 0x84, length: 1000, packets: 10, latency: 10ms}
  - &command {type: bulk, endpoint: 0x01, length: 4}
  - &short {type: bulk, endpoint: 0x81, length: 500, requested: 512}
tests:
  - name: a steady stream
    trace: [{<<: *stream, length: 2100, repeat: 2000}]
    expect: {stream-rate: pass}
  - name: a stream that is fast on average, with a dead second
    trace: [{<<: *stream, length: 20000, repeat: 2000}, {<<: *stream, latency: 2s}]
    expect: {stream-rate: fail}
  - name: frames in order
    trace: [{<<: *frames, data: 00000000 ffff 0000 00000000 0000 0000}]
    expect: {no-lost-frames: pass, no-overrun-flag: pass}
  - name: an overrun
    trace: [{<<: *frames, data: 81000000 0100 0000 00000000 0300 0000}]
    expect: {no-lost-frames: fail, no-overrun-flag: fail}
  - name: reports that go on after a resume
    trace: [{<<: *report, repeat: 10}, {event: suspend}, {event: resume}, *report]
    expect: {steady-reports: pass, reports-after-resume: pass}
  - name: silence after a resume
    trace: [{<<: *report, repeat: 10}, {event: suspend}, {event: resume}, {<<: *report, latency: 1s}]
    expect: {steady-reports: fail, reports-after-resume: fail}
  - name: clean audio
    trace: [{<<: *audio, repeat: 300}]
    expect: {audio-dropouts: pass}
  - name: two packets lost in one second
    trace: [{<<: *audio, repeat: 250}, {<<: *audio, lost_packets: 2}, {<<: *audio, repeat: 250}]
    expect: {audio-dropouts: fail}
  - name: a short reply in time
    trace: [*command, *short]
    expect: {commands-answered: pass, no-babble-after-short-packet: pass}
  - name: a late reply, and then babble
    trace: [*command, {<<: *short, latency: 200ms}, {<<: *stream, status: babble}]
    expect: {commands-answered: fail, no-babble-after-short-packet: fail}
  - name: a queue on its limit, beside an event without the field
    trace: [*command, {provider: acme.widget, event_name: Queue, fields: {Depth: 48}}, {provider: acme.widget, event_name: Start}]
    expect: {driver-keeps-up: pass}
  - name: a queue past it
    trace: [{provider: Acme.Widget, event_name: Queue, fields: {Depth: 49}}, *command]
    expect: {driver-keeps-up: fail}
    mentions: [Depth=49]
  - name: a field that was renamed
    trace: [*command, {provider: Acme.Widget, event_name: Queue, fields: {Length: 49}}]
    expect: {driver-keeps-up: inconclusive}
  - name: a trace without the provider
    trace: [*command]
    expect: {driver-keeps-up: skipped}
