version: "2"

linters:
  default: standard
  enable:
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: var-naming
        - name: indent-error-flow
        - name: error-strings
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      # Examples fail as a short program does.
      - path: example_test\.go
        text: exitAfterDefer
      # The package comment is in the generated file, which is not read.
      - path: clientset/typed/core/v1/
        text: package-comments

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/kubeskiff/skiff]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
