version: 1
include: [../demo.rules.yaml]
