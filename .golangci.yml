version: "2"

run:
  allow-parallel-runners: true # CI's stages run side by side

linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    errcheck:
      exclude-functions:
        # Nothing is left to tell if progress cannot be shown.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
  exclusions:
    rules:
      # cgo writes "0 == 0" into each call that takes a pointer.
      - path: _cgo_linux\.go
        text: dupSubExpr

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
