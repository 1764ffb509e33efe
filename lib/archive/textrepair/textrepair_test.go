package textrepair

import (
	"cmp"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"guildpipe/lib/archive"
	"guildpipe/lib/archive/catalog"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/scope"
)

// scene is an archive with two allowed channels, a repairer's connection, and another program's.
type scene struct {
	*testing.T
	ours, theirs *db.DB
}

func newScene(t *testing.T, messages int) scene {
	t.Helper()
	t.Parallel()
	s, path := scene{T: t}, filepath.Join(t.TempDir(), "archive.db")
	for _, d := range []**db.DB{&s.ours, &s.theirs} {
		var err error
		*d, err = archive.Open(t.Context(), path)
		s.ok(err)
		t.Cleanup(func() { s.ok((*d).Close()) })
	}
	s.sql(`INSERT INTO channels (id, guild_id, kind, name, raw_json, updated_at) VALUES (10, 1, 'text', 'a', '{}', ''), (11, 1, 'text', 'b', '{}', '')`)
	s.policy(nil, nil)
	s.add(1, messages)
	return s
}

func (s scene) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s scene) sql(statements string) {
	s.Helper()
	s.ok(s.theirs.Pragma(s.Context(), statements))
}

// add stores unprojected messages, the even ones in channel 10.
func (s scene) add(first, last int) {
	s.Helper()
	s.sql(fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT %d UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO messages (id, guild_id, channel_id, message_type, created_at, content, normalized_content, raw_json, updated_at)
		SELECT i, 1, 10 + i %% 2, 0, '', 'word', 'word', json_object('id', '' || i, 'channel_id', '' || (10 + i %% 2), 'content', 'word'),
			'2026-01-01T00:00:00Z' FROM n`, first, last))
}

func (s scene) policy(add, remove []scope.Entry) {
	s.Helper()
	s.ok(s.theirs.Write(s.Context(), func(tx *db.Tx) error { return catalog.EditPolicy(tx, add, remove, time.Now()) }))
}

func (s scene) expect(want, query string) {
	s.Helper()
	var got string
	s.ok(s.theirs.Read(s.Context(), func(tx *db.Tx) error {
		_, err := tx.Get(query).Scan(db.Text(&got))
		return err
	}))
	if got != want {
		s.Fatalf("%s\n got %s\nwant %s", query, got, want)
	}
}

func (s scene) step() bool {
	s.Helper()
	done, err := Step(s.Context(), s.ours)
	s.ok(err)
	return done
}

func (s scene) finish() {
	s.Helper()
	for range 100 {
		if s.step() {
			return
		}
	}
	s.Fatal("the repair does not end")
}

// inFlight returns the pass's next batch, read and projected.
func (s scene) inFlight() *batch {
	s.Helper()
	b, err := firstOfPass(s.Context(), s.ours, stepRows)
	s.ok(err)
	return b
}

func (s scene) commit(b *batch) {
	s.Helper()
	_, _, err := commit(s.Context(), s.ours, b, func(int64) *batch { return nil })
	s.ok(err)
}

const (
	unprojected = `SELECT count(*) FROM messages WHERE text_version = 0`
	progress    = `SELECT concat_ws(' ', cursor ->> 'scanned', cursor ->> 'reused', cursor ->> 'high_water', cursor ->> 'complete')
		FROM sync_state WHERE scope GLOB 'repair:text-v2:*'`
)

func TestPassIsBoundedByItsBatchAndItsHighWaterID(t *testing.T) {
	s := newScene(t, 1200)
	s.step()
	s.expect("700", unprojected)
	s.expect("500 500 999 0", progress)
	s.expect("1", `SELECT max(id) = (SELECT cursor ->> 'last_id' FROM sync_state) FROM messages WHERE text_version = 2`)

	s.add(9990, 9999)   // Above the high water, as text.
	s.add(10000, 10009) // Behind the checkpoint.
	s.step()
	s.step()
	s.expect("1200 1200 999 1", progress)
	s.expect("20", unprojected)
	s.finish()
	s.expect("0", unprojected)
	s.expect("1200 1200 999 1", progress)
}

func TestCheckpointAndChangesCommitTogether(t *testing.T) {
	s := newScene(t, 600)
	s.sql(`CREATE TRIGGER fail BEFORE UPDATE ON sync_state BEGIN SELECT raise(ABORT, 'no checkpoint'); END`)
	if _, err := Step(t.Context(), s.ours); err == nil {
		t.Fatal("the batch was committed")
	}
	s.expect("600", unprojected)
	s.expect("repair_text local", `SELECT operation || ' ' || source FROM failure_ledger WHERE resolved_at IS NULL`)
	s.sql(`DROP TRIGGER fail`)
	s.finish()
	s.expect("600 600 99 1", progress)
	s.expect("text_repair_completed", `SELECT resolution_reason FROM failure_ledger`)
}

func TestNewerWritesWinOverABatchInFlight(t *testing.T) {
	s := newScene(t, 6)
	b := s.inFlight()
	s.sql(`UPDATE messages SET content = 'newer', raw_json = json_set(raw_json, '$.content', 'newer'), updated_at = '2026-02-02T00:00:00Z' WHERE id = '2';
		DELETE FROM messages WHERE id = '4';
		UPDATE channels SET collection_scope = 'unknown' WHERE id = '11'`)
	s.commit(b)
	s.expect("6", `SELECT group_concat(id) FROM messages WHERE text_version = 2`)
	s.expect("6 1 6 1", progress)
	s.finish()
	s.expect("newer", `SELECT normalized_content FROM messages WHERE id = '2'`)
	s.expect("3", unprojected)
	s.policy(nil, nil)
	s.finish()
	s.expect("0", unprojected)
}

func TestNewerWritesWinOverBatchesThatWereReadAhead(t *testing.T) {
	const messages = (readAhead + 3) * runRows
	s := newScene(t, messages)
	first, err := firstOfPass(t.Context(), s.ours, runRows)
	s.ok(err)
	ahead := readAheadOf(t.Context(), s.ours.Path(), first)
	for len(ahead.batches) < readAhead {
		time.Sleep(time.Millisecond)
	}
	s.sql(`UPDATE messages SET content = 'newer', raw_json = json_set(raw_json, '$.content', 'newer') WHERE id % 100 = 0`)
	run := &Run{DB: s.ours, Progress: func(int) {}}
	s.ok(cmp.Or(run.write(t.Context(), first, ahead), ahead.stop()))
	s.expect(fmt.Sprint(messages), `SELECT cursor ->> 'scanned' FROM sync_state`)
	s.finish()
	s.expect("0", `SELECT count(*) FROM messages WHERE normalized_content != content OR text_version = 0`)
}

func TestTwoRepairersCountEachMessageOnce(t *testing.T) {
	s := newScene(t, 700)
	b := s.inFlight()
	_, err := Step(t.Context(), s.theirs)
	s.ok(err)
	s.commit(b)
	s.finish()
	s.expect("700 700 99 1", progress)
}

func TestReturnToAnEarlierPolicyLeavesNothingOut(t *testing.T) {
	s := newScene(t, 2)
	s.finish()
	s.add(3, 700)
	other := []scope.Entry{{Rule: scope.ExcludeKind, Value: "voice"}}
	s.policy(other, nil)
	s.step() // The pass under this policy is left unfinished.
	s.policy(nil, other)
	s.finish()
	s.expect("0", unprojected)
}

func TestRepairSurvivesCompactionAndDroppedTriggers(t *testing.T) {
	s := newScene(t, 2)
	s.finish()
	s.add(3, 600)
	s.sql(`DELETE FROM change_log`)
	s.finish()
	s.expect("0", unprojected)
	s.sql(`DROP TRIGGER change_feed_messages_ai`)
	s.add(601, 602)
	s.finish()
	s.expect("0", unprojected)
}

func TestIdleStepCommitsNothing(t *testing.T) {
	s := newScene(t, 2)
	s.finish()
	before, err := s.theirs.Changes(t.Context())
	s.ok(err)
	done := s.step()
	if after, err := s.theirs.Changes(t.Context()); err != nil || !done || after != before {
		t.Error(done, before, after, err)
	}
}
