# The Debian package. packaging/dist sets the variables.
name: guildpipe
version: ${VERSION}
arch: ${ARCH}
platform: linux
section: net
priority: optional
maintainer: The guildpipe authors
license: MIT
description: |-
  archive Discord communities into SQLite and share what is public
  Small commands, joined by pipes, that collect, search, publish and merge.
  Their names are plain, so they live in /opt/guildpipe/bin; put that folder
  on your PATH. The scripts for cron are in /opt/guildpipe/scripts.
recommends:
  - ca-certificates
suggests:
  - git
contents:
  - src: ${TREE}
    dst: /opt/guildpipe
    type: tree
    expand: true
  - src: LICENSE
    dst: /usr/share/doc/guildpipe/copyright
    file_info:
      mode: 0644
