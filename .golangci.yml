version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, misspell, nolintlint, revive, unconvert, wastedassign]
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      - {linters: [revive], text: "exported method .* should have comment"}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/tidemark/tidemark]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
run:
  allow-parallel-runners: true
