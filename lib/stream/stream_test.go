package stream

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"guildpipe/lib/snowflake"
)

func sampleRun(t testing.TB) string {
	t.Helper()
	var out bytes.Buffer
	w := NewWriter(&out, FromCrawl)
	for _, r := range []*Record{
		{Kind: Channel, GuildID: "1", ChannelID: "5", Raw: "{\n \"id\": \"5\"\n}"},
		{Kind: Page, ChannelID: "5", Covers: &snowflake.Range{High: 9}, Raw: `[{"id":"9","channel_id":"5","content":"<a b>"}]`},
		{Kind: Event, Event: MessageDeleteBulk, Raw: `{"ids":["9"],"channel_id":"5"}`},
	} {
		if err := w.Write(r); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.End(OK); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// read returns the lines that a stage is given, and what it is warned of.
func read(t testing.TB, in io.Reader) (lines, warnings []string, err error) {
	t.Helper()
	warnf := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	_, err = Process(t.Context(), Input{Stdin: in, Warnf: warnf}, Stage[string]{
		Prepare: func(r *Record) (string, error) { return r.Line, nil },
		Commit: func(_ *Record, line string) error {
			lines = append(lines, line)
			return nil
		},
	})
	return lines, warnings, err
}

func TestOrderIsKeptHoweverInputArrives(t *testing.T) {
	var want []string
	for i := range 3000 {
		want = append(want, fmt.Sprintf(`{"n":%d,"pad":"%s"}`, i, strings.Repeat("x", i*i%2500)))
	}
	want[1500] = `["` + strings.Repeat("y", 3*chunkSize) + `"]`
	for _, in := range []io.Reader{strings.NewReader(strings.Join(want, "\n")), iotest.HalfReader(strings.NewReader(strings.Join(want, "\r\n\n")))} {
		if got, warnings, err := read(t, in); err != nil || warnings != nil || !slices.Equal(got, want) {
			t.Errorf("got %d lines, %v, %v", len(got), warnings, err)
		}
	}
}

func TestEveryCutOfARunIsAnError(t *testing.T) {
	run := sampleRun(t)
	for end := strings.Index(run, "\n"); end <= len(run); end++ {
		if _, _, err := read(t, strings.NewReader(run[:end])); (err == nil) != (end >= len(run)-1) {
			t.Fatalf("cut at byte %d of %d: %v", end, len(run), err)
		}
	}
	if _, _, err := read(t, strings.NewReader(run[:strings.Index(run, "\n")+1]+run)); err == nil {
		t.Error("a later run hid that an earlier one was cut")
	}
}

func TestALineThatIsTooLongCostsOnlyItself(t *testing.T) {
	long := io.LimitReader(endless('x'), MaxLine+2*chunkSize)
	lines, warnings, err := read(t, io.MultiReader(strings.NewReader("{}\n"), long, strings.NewReader("\n[]\n{x\n")))
	if got := fmt.Sprint(lines, warnings, err); got != "[{} []] [line 2: longer than 64 MiB line 4: not valid JSON] <nil>" {
		t.Error(got)
	}
}

func TestAnArrayOfTooManyValuesIsRefused(t *testing.T) {
	array := "[" + strings.Repeat("1,", 1<<20) + "1]"
	for _, line := range []string{array, `{"record":"page","raw":` + array + "}"} {
		if _, err := Decode(line); err == nil || !strings.Contains(err.Error(), "more than 100,000") {
			t.Errorf("got %v", err)
		}
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(e)}, len(p))), nil
}

func FuzzDecode(f *testing.F) {
	for line := range strings.Lines(sampleRun(f)) {
		f.Add(strings.TrimSpace(line))
	}
	f.Fuzz(func(t *testing.T, line string) {
		r, err := Decode(line)
		if err != nil || !r.Kind.Known() {
			return
		}
		_, _ = r.Channels()
		_, _ = r.Size(), r.Work("")
		again, err := Decode(string(r.AppendProjected(nil)))
		if err != nil && !strings.Contains(err.Error(), "deeper") {
			t.Fatalf("its projection does not decode: %v", err)
		}
		if err == nil && (again.Raw != r.Raw || len(again.Projections(again.Messages())) > len(r.Messages())) {
			t.Fatalf("projection changed %s into %s", r.Raw, again.Raw)
		}
	})
}
