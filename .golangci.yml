version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam, wastedassign]
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      - {linters: [revive], text: "exported method .* should have comment"}
      # These functions fill one table, whose type sets their signature.
      - {linters: [unparam], path: plugins/sqlserver/sqlservertest/, text: "is always nil"}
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
