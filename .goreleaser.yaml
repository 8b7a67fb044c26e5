# SQLite needs a C compiler for each target, so the archive is for Linux on
# x86-64 alone. It is linked statically, to run on any distribution.
version: 2
project_name: mcpx
builds:
  - &command
    id: mcpx
    main: ./cmd/mcpx
    binary: mcpx
    targets: [linux_amd64_v1]
    env: [CGO_ENABLED=1]
    flags: [-trimpath]
    tags: [netgo, osusergo, sqlite_omit_load_extension]
    ldflags: ["-s -w -extldflags=-static -X github.com/mcpx-diag/mcpx/internal/buildinfo.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *command
    id: mcpx-report
    main: ./cmd/mcpx-report
    binary: mcpx-report
archives:
  - wrap_in_directory: true
    files: [README.md, LICENSE, docs/*]
checksum:
  name_template: checksums.txt
changelog:
  disable: true
release:
  disable: true
