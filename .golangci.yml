version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nilerr
    - revive
    - unconvert
    - usestdlibvars
  disable:
    - govet # make runs go vet itself
  settings:
    depguard:
      # internal/layers enforces the import order of the project's own packages.
      rules:
        portable:
          files: ["${config-path}/core/**", "${config-path}/notebook/**", "${config-path}/session/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: net/http, desc: only a host performs I/O }
            - { pkg: syscall/js, desc: only a host performs I/O }
  exclusions:
    presets: [comments, std-error-handling]
    paths: [node_modules]
formatters:
  enable: [gofmt, goimports]
