package cmdline

import (
	"os"

	"golang.org/x/sys/unix"
)

// widenPipe lets several pages of messages fit in a pipe, so that stages switch
// less often. It does nothing to any other file.
func widenPipe(file *os.File) {
	if conn, err := file.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) })
	}
}
