version: "2"

run:
  build-tags: [ci]

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - makezero
    - misspell
    - nilerr
    - nilnesserr
    - nolintlint
    - reassign
    - unconvert
    - wastedassign
  settings:
    # The core is pure so that a replay does what the live run did, and so that tests can drive it with no server.
    depguard:
      rules:
        pure-core:
          files:
            - "**/pkg/events/*.go"
            - "**/pkg/retry/*.go"
            - "**/pkg/replay/*.go"
            - "**/pkg/durable/*.go"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/durajet/durajet/internal/codec
            - github.com/durajet/durajet/pkg/events
            - github.com/durajet/durajet/pkg/replay
            - github.com/durajet/durajet/pkg/retry
          deny:
            - { pkg: github.com/nats-io, desc: the core knows nothing of NATS }
            - { pkg: github.com/synadia-io, desc: the core knows nothing of NATS }
            - { pkg: github.com/durajet/durajet, desc: the core does not import the runtime }
            - { pkg: os, desc: the core does no I/O }
            - { pkg: net, desc: the core does no I/O }
            - { pkg: syscall, desc: the core does no I/O }
            - { pkg: crypto/rand, desc: the core has no randomness of its own }
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          pkg: ^time$
          msg: the core has no clock; use the turn's time
        - pattern: ^rand\.(N|Int.*|Uint.*|Float.*|ExpFloat64|NormFloat64|Perm|Shuffle|Read|Seed)$
          pkg: ^math/rand(/v2)?$
          msg: the core has no randomness of its own; use a seeded generator
        - pattern: ^uuid\.(New|NewString|NewRandom|NewUUID|NewV6|NewV7)$
          msg: the core has no randomness of its own; derive the id
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      checks: ["SA*", "S1*"]
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^pkg/(events|retry|replay|durable)/[^/]+\.go$
      - linters: [forbidigo]
        path: _test\.go$

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
