# What a customer's programs do while the flight recorder runs.
version: 1
x-scratch: &scratch
  loopback: {out: {request_type: vendor, request: 0x5b}, in: {request_type: vendor, request: 0x5c}}
  setup: {request_type: vendor, request: 0x5b, data: [0x53, 0x45, 0x43, 0x52, 0x45, 0x54]} # SECRET
devices:
  - {name: neighbour, id: 0525:a4a0, workloads: {control: {<<: *scratch, count: 5}}}
  - {name: device, id: 1209:0001, workloads: {control: {<<: *scratch, count: 300}, bulk: {in: 0x81, size: 512, count: 30}}}
