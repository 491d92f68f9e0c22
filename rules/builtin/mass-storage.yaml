# For mass storage with the bulk-only transport. Use it beside builtin:standard.
# It needs the device's descriptors in the trace.
version: 1

x-anchors:
  bulk-only: &bulk-only {class: mass-storage, protocol: 0x50}
  status-signature: &status-signature {offset: 0, size: 4, endian: big, value: 0x55534253} # "USBS"

rules:
  - name: storage-no-phase-error
    why: A phase error means that device and host disagree about a command, and forces a reset.
    never:
      <<: *bulk-only
      type: bulk
      direction: in
      length: 13
      payload: [*status-signature, {offset: 12, value: {min: 2}}]
    optional: true

  - name: storage-no-reset
    why: The host resets the transport only after a command has gone wrong.
    never: {<<: *bulk-only, request: BULK_ONLY_RESET}
    optional: true

  - name: storage-max-lun
    why: GET_MAX_LUN is answered with one byte from 0 to 15, or with a STALL.
    never:
      <<: *bulk-only
      request: GET_MAX_LUN
      status: ok
      any: [{length: 0}, {payload: {offset: 0, value: {over: 15}}}]
    optional: true

  - name: storage-answers-in-time
    why: Hosts give up on a command after about 30 s.
    never: {<<: *bulk-only, type: bulk, latency: {over: 20s}}
    optional: true
