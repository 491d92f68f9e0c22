version: 1
devices:
  - name: widget
    id: 1209:0001
    bootloader: 0483:df11
    flash: [{run: [dfu-util]}]
    power_cycle: [{run: [uhubctl]}]
    steps: [{name: selftest}]
    profile: gadget-zero

#> bench.yaml:5:5: device "widget": unknown key "bootloader"; use one of name, id, serial, port, wait, watchdog, capture, report_to_wer, suites, rules, workloads
#> bench.yaml:6:5: device "widget": unknown key "flash"; use one of name, id, serial, port, wait, watchdog, capture, report_to_wer, suites, rules, workloads
#> bench.yaml:7:5: device "widget": unknown key "power_cycle"; use one of name, id, serial, port, wait, watchdog, capture, report_to_wer, suites, rules, workloads
#> bench.yaml:8:5: device "widget": unknown key "steps"; use one of name, id, serial, port, wait, watchdog, capture, report_to_wer, suites, rules, workloads
#> bench.yaml:9:5: device "widget": unknown key "profile"; use one of name, id, serial, port, wait, watchdog, capture, report_to_wer, suites, rules, workloads
