package merge

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"guildpipe/lib/archive"
	"guildpipe/lib/archive/db"
	"guildpipe/lib/archive/merged"
)

// Forget withdraws all that a source supplied. The source is named by its
// publisher id or by the place where it was last read, which need not exist any more.
func Forget(ctx context.Context, name string, options Options) (*Report, error) {
	if _, err := os.Stat(options.Archive); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", options.Archive, archive.ErrMissing)
	}
	report := &Report{}
	return report, options.write(ctx, func(tx *db.Tx) error {
		sources, err := merged.Sources(tx)
		if err != nil {
			return err
		}
		source, err := find(sources, name)
		if err != nil {
			return err
		}
		merger, err := merged.Begin(tx, &source, time.Now())
		if err == nil {
			err = merger.Forget()
			report.Source, report.Tables = source.Name, merger.Counts()
		}
		return err
	})
}

func find(sources []merged.Source, name string) (merged.Source, error) {
	place := name
	if from, err := locate(name); err == nil {
		place = from.String()
	}
	var there []merged.Source
	known := make([]string, len(sources))
	for i, s := range sources {
		if known[i] = s.Name; s.Name == name {
			return s, nil
		}
		if s.Name != s.Location {
			known[i] += " (" + s.Location + ")"
		}
		if s.Location == place {
			there = append(there, s)
		}
	}
	switch {
	case len(there) == 1:
		return there[0], nil
	case len(sources) == 0:
		return merged.Source{}, errors.New("this archive has merged no source, so there is none to forget")
	case len(there) > 1:
		return merged.Source{}, fmt.Errorf("several sources were read from %s; name one of: %s", place, strings.Join(known, ", "))
	}
	return merged.Source{}, fmt.Errorf("no source has that publisher id or the location %s; name one of: %s", place, strings.Join(known, ", "))
}
