package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"strings"
	"time"
)

const (
	mebibyte    = 1 << 20
	memoryLimit = 128 * mebibyte
)

// target allows factor times a reference. A factor of 0 only compares.
type target struct {
	factor    float64
	reference string
	took      time.Duration
}

// report prints rows as they are measured, as a Markdown table.
type report struct {
	out         io.Writer
	met, missed int
	err         error
}

func (r *report) printf(format string, args ...any) {
	if r.err == nil {
		_, r.err = fmt.Fprintf(r.out, format, args...)
	}
}

const rowFormat = "| %-46s | %9s | %8s | %6s | %-42s | %-6s | %s |\n"

func (r *report) heading(title string) {
	r.printf("\n%s\n\n", title)
	r.printf(rowFormat, "Job", "Measured", "CPU", "Ratio", "Target", "Result", "Peak MiB")
	r.printf("|%s\n", strings.Repeat("---|", 7))
}

// timed prints a time, against a target if it has a reference.
func (r *report) timed(name string, m measurement, t target) {
	var ratio, goal, cpu, result string
	if m.cpu > 0 {
		cpu = brief(m.cpu)
	}
	within := t.factor == 0 || m.wall.Seconds() <= t.factor*t.took.Seconds()
	if t.reference != "" {
		ratio = fmt.Sprintf("%.2f", m.wall.Seconds()/t.took.Seconds())
		goal = fmt.Sprintf("%s (%s)", t.reference, brief(t.took))
	}
	if t.factor > 0 {
		goal = fmt.Sprintf("≤ %g × %s", t.factor, goal)
	}
	peaks := make([]string, len(m.peaks))
	for i, p := range m.peaks {
		peaks[i] = fmt.Sprintf("%s %d", p.command, p.bytes/mebibyte)
		if p.bytes > memoryLimit {
			peaks[i], within = peaks[i]+" (over)", false
		}
	}
	if t.factor > 0 || !within {
		result = r.judge(within)
	}
	r.printf(rowFormat, name, brief(m.wall), cpu, ratio, goal, result, strings.Join(peaks, ", "))
}

// counted prints a quantity that has an upper limit.
func (r *report) counted(name string, n, limit int64) {
	r.printf(rowFormat, name, fmt.Sprint(n), "", "", fmt.Sprintf("≤ %d", limit), r.judge(n <= limit), "")
}

func (r *report) failed(job string) { r.printf(rowFormat, job, "", "", "", "", "FAILED", "") }

func (r *report) judge(within bool) string {
	if within {
		r.met++
		return "pass"
	}
	r.missed++
	return "MISS"
}

func brief(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

func machine() string {
	description := fmt.Sprintf("%s/%s, %s, %d cores", runtime.GOOS, runtime.GOARCH, runtime.Version(), runtime.NumCPU())
	info, _ := os.ReadFile("/proc/cpuinfo") // Only Linux has it.
	if model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); model != nil {
		description += " of " + string(model[1])
	}
	return description
}
