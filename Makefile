# Names such as merge are taken by other packages, so guildpipe installs into a
# folder of its own.
PREFIX ?= /opt/guildpipe
CGO_ENABLED ?= 0
export CGO_ENABLED

SHELL_SCRIPTS = $(shell grep -rlE '^\#(!/usr/bin/env bash| shellcheck shell=)' scripts packaging .ci)

.PHONY: build install test lint docs dist clean

build:
	go build -o bin/ ./cmd/...

install: build
	packaging/stage bin "$(DESTDIR)$(PREFIX)"
	@echo 'Installed. Put $(PREFIX)/bin on your PATH.'

test:
	go test -timeout 30m ./...

# Needs golangci-lint and shellcheck; .ci/run installs them.
lint:
	go vet ./...
	golangci-lint run ./...
	shellcheck -x $(SHELL_SCRIPTS)

docs: build
	packaging/manual bin >docs/commands.md

# Archives and Debian packages, in dist/. TARGETS=linux/amd64 makes fewer.
dist: build
	packaging/dist $(TARGETS)

clean:
	rm -rf bin dist
