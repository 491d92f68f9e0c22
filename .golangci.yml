version: "2"

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    # misspell has no locale set, so it takes UK and US spelling alike.
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega]
  exclusions:
    presets: [std-error-handling]
    rules:
      # Ginkgo and Gomega are made to be dot-imported.
      - {linters: [revive], text: "^dot-imports:"}
      # A method that implements an interface is documented there.
      - {linters: [revive], text: "^exported: exported method .* should have comment"}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/usbproof/usbproof]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
