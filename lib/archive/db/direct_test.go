package db

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	sqlite3 "modernc.org/sqlite/lib"
	"pgregory.net/rapid"
)

func openWith(t *testing.T, schema string) *DB {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.db")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	d, err := Open(t.Context(), path, ReadWrite)
	if err == nil {
		err = d.Pragma(t.Context(), "PRAGMA synchronous = OFF; "+schema)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func TestTheShortCutIsTakenAndKeepsSQLitesErrors(t *testing.T) {
	d := openWith(t, "CREATE TABLE t (a UNIQUE)")
	for i, want := range []int{0, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_CONSTRAINT} {
		changed, ran, err := d.direct.run(d.conn, "INSERT INTO t VALUES (?)", []any{"x"}, nil)
		if !ran || code(err) != want || (changed == 1) != (i == 0) || err != nil && !strings.Contains(err.Error(), "t.a") {
			t.Errorf("insert %d: changed %d, ran %v, error %v", i, changed, ran, err)
		}
	}
	if err := d.Write(t.Context(), func(tx *Tx) error { return tx.Do("INSERT INTO t VALUES (?)") }); err == nil {
		t.Error("a statement ran with the value of its last run")
	}
}

func TestBlobsAreTheSameWithAndWithoutTheShortCut(t *testing.T) {
	d := openWith(t, "CREATE TABLE t (b); INSERT INTO t VALUES (x'0001'), (x''), (NULL), (zeroblob(40000))")
	for _, limit := range []any{9, 9.0} { // The short cut binds no fractions.
		var got []string
		err := d.Read(t.Context(), func(tx *Tx) error {
			return tx.Get("SELECT rowid, b FROM t WHERE rowid < ? AND rowid || ? GLOB '*x'", limit, "x").EachBlob(func(key int64, blob []byte) {
				_ = tx.Do("SELECT ?", "y") // It must leave the outer values alone.
				got = append(got, fmt.Sprintf("%d:%d:%.2x", key, len(blob), blob))
			})
		})
		if want := "[1:2:0001 2:0: 3:0: 4:40000:0000]"; err != nil || fmt.Sprint(got) != want {
			t.Errorf("with a %T: got %v, %v; want %s", limit, got, err, want)
		}
	}
}

func TestAWriterGetsItsTurnBetweenAnothersLongTransactions(t *testing.T) {
	busy := openWith(t, "PRAGMA journal_mode = WAL; CREATE TABLE t (a)")
	other, err := Open(t.Context(), busy.Path(), ReadWrite)
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	done, turns := make(chan error, 1), 0
	for found := false; !found && err == nil && turns < 20; turns++ {
		err = busy.Write(t.Context(), func(tx *Tx) (err error) {
			if turns == 0 {
				go func() {
					done <- other.Write(t.Context(), func(tx *Tx) error { return tx.Do("INSERT INTO t VALUES (1)") })
				}()
			}
			time.Sleep(2 * longHold)
			found, err = tx.Get("SELECT 1 FROM t").Scan(new(int))
			return err
		})
	}
	if err = cmp.Or(err, <-done); err != nil || turns == 20 {
		t.Errorf("after %d transactions: %v", turns, err)
	}
}

func TestTheShortCutStoresWhatTheDriverDoes(t *testing.T) {
	type name string
	d := openWith(t, "CREATE TABLE t (a, b, c)")
	value := rapid.OneOf(
		rapid.String().AsAny(), rapid.Int64().AsAny(), rapid.Int().AsAny(), rapid.Bool().AsAny(), rapid.SliceOf(rapid.Byte()).AsAny(),
		rapid.SampledFrom([]any{nil, "", "a\x00b", "\xff", name("typed"), new("pointed"), (*string)(nil), 1.5}),
		rapid.Map(rapid.IntRange(-2, 2), func(n int) any { return strings.Repeat("long", bufferSize/8)[2:] + "abcd"[:n+2] }),
	)
	rapid.Check(t, func(r *rapid.T) {
		args := rapid.SliceOfN(value, 3, 3).Draw(r, "values")
		var kinds int
		if err := d.Write(t.Context(), func(tx *Tx) error {
			if err := tx.Do("DELETE FROM t"); err != nil {
				return err
			}
			for _, way := range []*Tx{tx, tx.Interruptible()} {
				if err := way.Do("INSERT INTO t VALUES (?, ?, ?)", args...); err != nil {
					return err
				}
			}
			_, err := tx.Get("SELECT count(*) FROM (SELECT DISTINCT a, b, c, typeof(a), typeof(b), typeof(c) FROM t)").Scan(&kinds)
			return err
		}); err != nil || kinds != 1 {
			r.Fatalf("%d different rows, error %v", kinds, err)
		}
	})
}
