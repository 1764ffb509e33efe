package archive

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"guildpipe/lib/archive/db"
)

func TestAFileWhoseCreatorWasKilledIsMissing(t *testing.T) {
	dir := t.TempDir()
	source, torn := filepath.Join(dir, "source.db"), filepath.Join(dir, "torn.db")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(create(source))
	d, err := db.Open(t.Context(), source, db.ReadWrite)
	must(err)
	defer d.Close()
	// Without syncs the journal is valid from its first write, as in a commit.
	must(d.Pragma(t.Context(), "PRAGMA user_version = 0; PRAGMA synchronous = OFF; BEGIN; PRAGMA user_version = 1"))
	for _, suffix := range []string{"", "-journal"} {
		content, err := os.ReadFile(source + suffix)
		must(err)
		must(os.WriteFile(torn+suffix, content, 0o600))
	}
	if _, err := OpenReadOnly(t.Context(), torn); !errors.Is(err, ErrMissing) {
		t.Errorf("got %v, want ErrMissing", err)
	}
	healed, err := Open(t.Context(), torn)
	must(err)
	must(healed.Close())
}
