// Package tests holds the end-to-end tests. They run the real commands against
// a fake Discord, and share one package so that each command is built once.
package tests

import (
	"testing"

	"guildpipe/lib/pipetest"
)

func TestMain(m *testing.M) { pipetest.Main(m) }
