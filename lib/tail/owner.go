package tail

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// own makes this process the archive's one tail. A second would record every
// event twice. The kernel drops the lock when the process ends, however it does.
func own(archive string) (*flock.Flock, error) {
	if target, err := filepath.EvalSymlinks(archive); err == nil {
		archive = target
	}
	lock := flock.New(archive+".owner.lock", flock.SetPermissions(0o600))
	held, err := false, os.MkdirAll(filepath.Dir(archive), 0o700)
	if err == nil {
		held, err = lock.TryLock()
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot claim the archive: %w; a tail must be able to write in the archive's folder", err)
	case !held:
		return nil, fmt.Errorf("another tail is already following %s; stop it first ('query status' shows its process id), or name another archive with --db", archive)
	}
	return lock, nil
}
