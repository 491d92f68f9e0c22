# The rules of "usbproof demo". Each demo writes this file afresh, so edit a copy.
version: 1
include: [builtin:standard]

rules:
  - name: control-latency-strict
    why: The specification allows a vendor request 5 s, but this device's application waits 250 ms.
    measure: {type: control}
    except: [{status: timeout}] # no-timeout reports those
    limits:
      latency: {max: 250ms}

  - name: descriptors-whole
    why: Linux makes do with a descriptor that is cut short, and other hosts may not.
    never: {truncated: true}

  - name: no-lost-reports
    why: Each sensor report starts with a counter.
    measure: {type: interrupt, endpoint: 0x83, phase: interrupt-in}
    counter: {offset: 0, size: 2}
    limits:
      skipped: {max: 0}
    optional: true # so that --suite and --focus can leave out its traffic

  - name: commands-answered
    why: The application gives up on a command after a second.
    after: {endpoint: 0x07, status: ok}
    expect: {endpoint: 0x87, status: ok}
    within: 1s
    optional: true
