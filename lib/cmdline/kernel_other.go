//go:build !linux

package cmdline

import "os"

// widenPipe does nothing: only Linux lets a program size a pipe.
func widenPipe(*os.File) {}

func relaxTimers() {}
