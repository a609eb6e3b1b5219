# Read by ../package, from the folder in which it has laid out the archive.
name: tidemark
version: ${VERSION}
arch: ${ARCH}
section: database
maintainer: The Tidemark project
license: MIT
description: |
  Collects from SQL Server and PostgreSQL fleets, each row exactly once
  It stores into DuckDB or PostgreSQL, and has alerts and a dashboard.
depends: ["libc6 (>= ${GLIBC})", libgcc-s1, libstdc++6, passwd, procps]
recommends: [ca-certificates]
contents:
  - {src: tidemark/tidemark, dst: /usr/bin/tidemark}
  - {src: tidemark/tidemark.service, dst: /lib/systemd/system/tidemark.service}
  - {src: tidemark/tidemark.yaml, dst: /etc/tidemark/tidemark.yaml, type: config}
  - {dst: /etc/tidemark/alerts, type: dir}
  - {dst: /etc/tidemark/collectors, type: dir}
  - {dst: /etc/tidemark/plugins, type: dir}
  - {src: tidemark/completions/bash, dst: /usr/share/bash-completion/completions/tidemark}
  - {src: tidemark/completions/zsh, dst: /usr/share/zsh/vendor-completions/_tidemark}
  - {src: tidemark/completions/fish, dst: /usr/share/fish/vendor_completions.d/tidemark.fish}
  - {src: tidemark/*.md, dst: /usr/share/doc/tidemark/}
  - {src: tidemark/docs, dst: /usr/share/doc/tidemark/docs, type: tree}
  - {src: tidemark/LICENSE, dst: /usr/share/doc/tidemark/copyright}
scripts:
  postinstall: debian/postinst
  preremove: debian/prerm
  postremove: debian/postrm
