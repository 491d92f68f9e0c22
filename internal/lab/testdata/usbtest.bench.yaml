# The kernel's own test driver has the device, and each of its cases is a step.
version: 1
devices:
  - name: usbtest
    id: 0525:a4a0
    suites: []
    steps:
      - {name: cases, run: [sh, -c, '. ./scenarios.sh && usbtest_cases']}
