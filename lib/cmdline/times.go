package cmdline

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// ParseDuration reads a length of time such as 90m, 1h30m, 7d, "2 weeks" or 1y.
func ParseDuration(s string) (time.Duration, error) {
	text := strings.ToLower(strings.TrimSpace(s))
	if d, err := time.ParseDuration(text); err == nil && d >= 0 {
		return d, nil
	}
	units := map[string]time.Duration{
		"second": time.Second, "min": time.Minute, "minute": time.Minute, "hour": time.Hour, "d": day, "day": day,
		"w": 7 * day, "week": 7 * day, "mo": 30 * day, "month": 30 * day, "y": 365 * day, "year": 365 * day,
	}
	name := strings.TrimLeft(text, "0123456789.")
	count, err := strconv.ParseFloat(strings.TrimSuffix(text, name), 64)
	length := count * float64(units[strings.TrimSuffix(strings.TrimSpace(name), "s")])
	if err != nil || length <= 0 || length >= math.MaxInt64 {
		return 0, fmt.Errorf("%q is not a length of time; try 90m, 12h, 7d or 2w", s)
	}
	return time.Duration(length), nil
}

// Period is the stretch of time that someone named: a whole day for a date, an
// instant for a time of day. End is the first moment after it.
type Period struct{ Start, End time.Time }

// ParseTime returns the start of the period that s names.
func ParseTime(s string, now time.Time) (time.Time, error) {
	period, err := ParsePeriod(s, now)
	return period.Start, err
}

// ParsePeriod reads a date, a date and time, today, yesterday, or an age such as
// 7d. Without a zone, it is read in now's.
func ParsePeriod(s string, now time.Time) (Period, error) {
	text := strings.Join(strings.Fields(strings.ReplaceAll(s, ",", " ")), " ")
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	switch strings.ToLower(text) {
	case "now":
		return Period{now, now}, nil
	case "today":
		return Period{today, today.AddDate(0, 0, 1)}, nil
	case "yesterday":
		return Period{today.AddDate(0, 0, -1), today}, nil
	}
	if age, err := ParseDuration(strings.TrimSuffix(text, " ago")); err == nil {
		return Period{now.Add(-age), now.Add(-age)}, nil
	}
	for _, form := range []struct {
		layouts             []string
		years, months, days int
	}{
		{layouts: []string{time.RFC3339, "2006-1-2 15:04:05Z07:00", "2006-1-2T15:04Z07:00", "2006-1-2 15:04Z07:00",
			"2006-1-2T15:04:05", "2006-1-2 15:04:05", "2006-1-2T15:04", "2006-1-2 15:04"}},
		{days: 1, layouts: []string{"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2.1.2006",
			"2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2 2006", "January 2 2006"}},
		{months: 1, layouts: []string{"2006-1", "2006/1", "Jan 2006", "January 2006"}},
		{years: 1, layouts: []string{"2006"}},
	} {
		for _, layout := range form.layouts {
			if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
				return Period{t, t.AddDate(form.years, form.months, form.days)}, nil
			}
		}
	}
	if regexp.MustCompile(`^\d\d?[/-]\d\d?[/-]\d{2,4}$`).MatchString(text) {
		return Period{}, fmt.Errorf("%q could have the day or the month first; write it as YYYY-MM-DD", s)
	}
	return Period{}, fmt.Errorf("%q is not a date; try 2026-03-01, \"2026-03-01 14:30\", \"1 Mar 2026\", yesterday or 7d", s)
}
