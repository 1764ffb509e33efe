package tests

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"guildpipe/lib/pipetest"
)

// docsTree returns the checkout.
func docsTree(t *testing.T) fs.FS { return os.DirFS(pipetest.Root(t)) }

func docsRead(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(docsTree(t), name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// docsFind returns the paths under a folder of the checkout that end in suffix.
func docsFind(t *testing.T, dir, suffix string) (names []string) {
	t.Helper()
	err := fs.WalkDir(docsTree(t), dir, func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, suffix) {
			names = append(names, name)
		}
		return err
	})
	if err != nil || len(names) == 0 {
		t.Fatalf("no *%s under %s: %v", suffix, dir, err)
	}
	return names
}

func docsPages(t *testing.T) []string {
	return append(docsFind(t, "docs", ".md"), "README.md", "CHANGELOG.md")
}

// docsFence matches a code block, with its language and its text.
var docsFence = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// docsMatches returns the first group of each match in a page, outside its code blocks.
func docsMatches(t *testing.T, page, pattern string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(docsFence.ReplaceAllString(docsRead(t, page), ""), -1) {
		found = append(found, match[1])
	}
	return found
}

// docsAnchors returns the anchors that GitHub gives a page's headings.
func docsAnchors(t *testing.T, page string) []string {
	anchors, dropped := docsMatches(t, page, `(?m)^#+ (.*)$`), regexp.MustCompile(`[^\pL\pN _-]`)
	for i, heading := range anchors {
		anchors[i] = strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	}
	return anchors
}

const docsLink = `\]\(([^):]+)\)` // With no colon, it is relative.

func TestLinksAndAnchorsResolve(t *testing.T) {
	t.Parallel()
	for _, page := range docsPages(t) {
		for _, link := range docsMatches(t, page, docsLink) {
			file, anchor, _ := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if _, err := fs.Stat(docsTree(t), target); err != nil {
				t.Errorf("%s links to %s: %v", page, link, err)
			} else if anchor != "" && !slices.Contains(docsAnchors(t, target), anchor) {
				t.Errorf("%s links to %s, which has no such heading", page, link)
			}
		}
	}
}

func TestTheReadmeLinksEveryPage(t *testing.T) {
	t.Parallel()
	links := docsMatches(t, "README.md", docsLink)
	for _, page := range docsFind(t, "docs", ".md") {
		if !slices.Contains(links, page) {
			t.Errorf("README.md has no link to %s", page)
		}
	}
}

// docsPackages returns, sorted, the packages in the tables of a part of the architecture page.
func docsPackages(t *testing.T, part string) (named []string) {
	t.Helper()
	text := regexp.MustCompile(part).FindString(docsRead(t, "docs/architecture.md"))
	for _, row := range regexp.MustCompile("(?m)^\\| (`[^|]*`) \\|").FindAllStringSubmatch(text, -1) {
		named = append(named, strings.Split(strings.ReplaceAll(row[1], "`", ""), ", ")...)
	}
	if slices.Sort(named); len(named) == 0 {
		t.Fatalf("docs/architecture.md names no package in %s", part)
	}
	return named
}

func TestArchitectureNamesEveryPackage(t *testing.T) {
	t.Parallel()
	var packages []string
	for _, file := range docsFind(t, "lib", ".go") {
		packages = append(packages, strings.TrimPrefix(path.Dir(file), "lib/"))
	}
	slices.Sort(packages)
	named := docsPackages(t, `(?s).*`)
	if packages = slices.Compact(packages); !slices.Equal(named, packages) {
		t.Errorf("docs/architecture.md names\n%v\nbut lib/ holds\n%v", named, packages)
	}
}

func TestEveryGuaranteeNamesATestThatExists(t *testing.T) {
	t.Parallel()
	exists, declared := map[string]bool{}, regexp.MustCompile(`(?m)^func ((?:Test|Fuzz)\w+)\(`)
	for _, file := range append(docsFind(t, "lib", "_test.go"), docsFind(t, "tests", "_test.go")...) {
		for _, match := range declared.FindAllStringSubmatch(docsRead(t, file), -1) {
			exists[match[1]] = true
		}
	}
	cells := docsMatches(t, "docs/guarantees.md", `(?m)^\| .* \|(.*)\|$`)
	if len(cells) == 0 {
		t.Fatal("docs/guarantees.md has no table")
	}
	for _, cell := range cells {
		for name := range strings.SplitSeq(strings.TrimSpace(cell), ", ") {
			if !exists[name] && name != "Test" { // the heading
				t.Errorf("docs/guarantees.md names %q, which is no test", name)
			}
		}
	}
}

func TestImportsPointFromCommandsToRules(t *testing.T) {
	t.Parallel()
	rules := docsPackages(t, `(?s)## Rules.*?## `)
	commands := []string{"admit", "crawl", "load", "merge", "project", "query", "repair", "snapshot", "tail"}
	statement, imported := regexp.MustCompile("[`\"]\\s*(SELECT|INSERT|UPDATE|DELETE|PRAGMA) "), regexp.MustCompile(`"guildpipe/lib/([a-z]+)`)
	for _, file := range append(docsFind(t, "lib", ".go"), docsFind(t, "cmd", ".go")...) {
		parts, source := strings.Split(file, "/"), docsRead(t, file)
		owner := parts[1]
		if strings.HasSuffix(file, "_test.go") || owner == "pipetest" {
			continue
		}
		if owner != "archive" && statement.MatchString(source) {
			t.Errorf("%s speaks SQL", file)
		}
		for _, match := range imported.FindAllStringSubmatch(source, -1) {
			to := match[1]
			if slices.Contains(rules, owner) && !slices.Contains(rules, to) && to != "publication" ||
				parts[0] == "lib" && !slices.Contains(commands, owner) && slices.Contains(commands, to) {
				t.Errorf("%s imports %s", file, to)
			}
		}
	}
}
