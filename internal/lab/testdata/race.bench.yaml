# 32 MiB each way, in transfers of 64 KiB with 8 in flight. Neither side compares the data.
version: 1
devices:
  - name: race
    id: 0525:a4a0
    workloads:
      bulk: {in: first, out: first, pattern: none, size: 64KiB, depth: 8, count: 512}
    steps:
      - {name: bulk-in, run: [sh, -c, '. ./scenarios.sh && testusb "$(node "$USBPROOF_PORT")" 28 64 65536 0 8']}
      - {name: bulk-out, run: [sh, -c, '. ./scenarios.sh && testusb "$(node "$USBPROOF_PORT")" 27 64 65536 0 8']}
