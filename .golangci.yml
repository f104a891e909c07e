version: "2"

run:
  tests: true
  build-tags: [servers, dist]

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
  settings:
    errcheck:
      # There is nowhere left to report a failure to print.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point down this list: cmd, fs/mount, fs, fs/tree, indexer, catalog, warehouse.
    depguard:
      rules:
        fuse:
          files: [$all, "!${config-path}/fs/*.go", "!${config-path}/tests/posix_test.go"]
          deny:
            - pkg: github.com/hanwen/go-fuse
              desc: only the package fs speaks FUSE
        panics:
          files: [$all, "!$test", "!${config-path}/internal/contain/**", "!${config-path}/tests/**"]
          deny:
            - pkg: golang.org/x/sync/errgroup
              desc: a member's panic would end the mount, so use contain.Group
        below-cmd:
          files: [$all, "!${config-path}/cmd/**"]
          deny:
            - pkg: github.com/catfs/catfs/cmd
              desc: imports point down, and cmd is the top
        below-mount:
          files: ["${config-path}/fs/*.go", "${config-path}/fs/tree/**"]
          deny:
            - pkg: github.com/catfs/catfs/fs/mount
              desc: imports point down, and fs/mount is above this package
        below-fs:
          files: ["${config-path}/fs/tree/**"]
          deny:
            - pkg: github.com/catfs/catfs/fs$
              desc: imports point down, and fs is above fs/tree
        below-tree:
          files: ["${config-path}/indexer/**", "${config-path}/catalog/**", "${config-path}/warehouse/**"]
          deny:
            - pkg: github.com/catfs/catfs/fs
              desc: imports point down, and fs and fs/tree are above this package
        below-indexer:
          files: ["${config-path}/catalog/**", "${config-path}/warehouse/**"]
          deny:
            - pkg: github.com/catfs/catfs/indexer
              desc: imports point down, and indexer is above this package
        shared:
          files: ["${config-path}/internal/**"]
          deny:
            - pkg: github.com/catfs/catfs/fs
              desc: internal is shared by fs, indexer and the catalogs, so it is below them
            - pkg: github.com/catfs/catfs/indexer
              desc: internal is shared by fs, indexer and the catalogs, so it is below them
        below-catalog:
          files: ["${config-path}/warehouse/**"]
          deny:
            - pkg: github.com/catfs/catfs/catalog
              desc: imports point down, and catalog is above warehouse
        warehouse-shares:
          files: ["${config-path}/warehouse/**"]
          list-mode: lax
          allow:
            - github.com/catfs/catfs/internal/contain
            - github.com/catfs/catfs/internal/limit
            - github.com/catfs/catfs/internal/remote
            - github.com/catfs/catfs/internal/storeformat
          deny:
            - pkg: github.com/catfs/catfs/internal
              desc: much of internal imports catalog, which is above warehouse
        back-ends:
          files: ["!$test", "${config-path}/fs/**", "${config-path}/indexer/**", "${config-path}/internal/**"]
          list-mode: lax
          deny:
            - pkg: github.com/catfs/catfs/catalog/
              desc: only the wiring in cmd names a back end, so use the contract in catalog
        examples:
          files: ["${config-path}/examples/**", "!$test"]
          deny:
            - pkg: github.com/catfs/catfs/internal
              desc: an example must build outside this module
        iceberg:
          files:
            - $all
            - "!$test"
            - "!${config-path}/catalog/iceberg/**"
            - "!${config-path}/indexer/iceberg/**"
            - "!${config-path}/internal/icebergio/**"
            - "!${config-path}/tests/**"
          deny:
            - pkg: github.com/apache/iceberg-go
              desc: it is slow to build and to start, so only the Iceberg packages import it

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
