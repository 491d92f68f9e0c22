version: 1
include: [builtin:standard]

rules:
  - name: no-lost-frames
    why: Each frame of 512 bytes carries a counter, so a gap in it is lost samples.
    measure: {endpoint: 0x85}
    counter: {offset: 4, size: 2, endian: little, stride: 512}
    limits:
      skipped: {max: 0}
      repeated: {max: 0}

  - name: commands-answered
    why: The application gives up on a command after a second.
    after: {endpoint: 0x07, status: ok}
    expect: {endpoint: 0x87, status: ok}
    within: 1s
