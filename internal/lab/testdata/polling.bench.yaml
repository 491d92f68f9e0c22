version: 1
devices:
  - {name: keyboard, id: 0627:0001, suites: [hid], workloads: {hid: {duration: 1m}}}
