package cmdline

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// widenPipe lets several pages of messages fit in a pipe, so that stages switch
// less often. It does nothing to any other file.
func widenPipe(file *os.File) {
	if conn, err := file.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) })
	}
}

// relaxTimers lets the process's timers fire up to a millisecond late. While a
// stage reads and writes pipes, Go's monitor thread otherwise wakes every few
// dozen microseconds, and each time takes a core from the archive's writer.
func relaxTimers() {
	_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(time.Millisecond), 0)
}
