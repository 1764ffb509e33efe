package search

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"guildpipe/lib/text"
)

// MaxTokens is the most words, or characters of a script without spaces, in one search.
const MaxTokens = 256

// A Query is what someone typed, understood.
type Query struct {
	want, avoid []phrase
}

// A phrase is tokens that must follow one another within one part.
type phrase struct {
	head   []string
	ends   []string // the last token is any one of these
	prefix bool     // or begins with one
}

// A Span is the bytes of a text from Start up to End.
type Span struct{ Start, End int }

const quotes = `"“”„`

// Parse reads search words. All must be found. Three marks have a meaning:
// "quotes" make a phrase, a final * a prefix, and one leading - leaves out
// what matches. All else is text, and a word such as a.b is the phrase "a b".
func Parse(typed string) (Query, error) {
	var q Query
	count := 0
	for rest := clean(typed, "."); rest != ""; rest = strings.TrimLeft(rest, " ") {
		list := &q.want
		if len(rest) > 1 && rest[0] == '-' && rest[1] != '-' && rest[1] != ' ' {
			list, rest = &q.avoid, rest[1:]
		}
		var words string
		words, rest = cutWords(rest)
		if p, ok := newPhrase(words); ok {
			*list = append(*list, p)
			count += len(p.head) + 1
		}
	}
	switch {
	case count > MaxTokens:
		return Query{}, fmt.Errorf("the search has %d words and the limit is %d; shorten it", count, MaxTokens)
	case len(q.want) > 0:
		return q, nil
	case len(q.avoid) > 0:
		return Query{}, errors.New(`the search only says what to leave out; add a word to look for, or put "quotes" around a word that starts with -`)
	}
	return Query{}, fmt.Errorf("%q has nothing to look for; a search needs a letter, a digit or an emoji", typed)
}

// cutWords takes one word or quotation off s. An open quotation runs to the end.
func cutWords(s string) (words, rest string) {
	isQuote := func(r rune) bool { return strings.ContainsRune(quotes, r) }
	if strings.IndexFunc(s, isQuote) != 0 {
		words, rest, _ = strings.Cut(s, " ")
		return words, rest
	}
	s = strings.TrimLeftFunc(s, isQuote)
	end := strings.IndexFunc(s, isQuote)
	if end < 0 {
		return s, ""
	}
	words, rest = s[:end], string([]rune(s[end:])[1:])
	if after, ok := strings.CutPrefix(rest, "*"); ok {
		return words + "*", after
	}
	return words, rest
}

func newPhrase(words string) (phrase, bool) {
	tokens, _ := tokenize(words)
	if len(tokens) == 0 {
		return phrase{}, false
	}
	last := tokens[len(tokens)-1]
	p := phrase{head: tokens[:len(tokens)-1], ends: []string{last}}
	// A token of one unspaced character or emoji begins no longer one, and a
	// prefix costs the index far more than a word.
	p.prefix = strings.HasSuffix(words, "*") && strings.ContainsFunc(last, func(r rune) bool {
		return r <= unicode.MaxASCII || classOf(r) == letter
	})
	if stem, ok := strings.CutPrefix(last, articles[0].prefix); ok && p.prefix && stem != "" {
		// Too short to lose its article, unlike the words that it begins.
		p.ends = append(p.ends, stem)
	}
	return p, true
}

func tokenize(s string) ([]string, []Span) {
	t := tokenizer{locate: true}
	t.scan(s)
	if len(t.out) == 0 {
		return nil, nil
	}
	return strings.Split(string(t.out[:len(t.out)-1]), " "), t.spans
}

// Empty reports whether q is the zero Query, which every message matches.
func (q Query) Empty() bool { return len(q.want) == 0 }

// Expression returns the FTS5 expression for the messages that match q and
// have at least one facet of every group, or "" if that is all of them.
// Tokens hold no ASCII punctuation, so quoting them is enough.
func (q Query) Expression(groups ...[]Facet) string {
	var all []string
	for _, p := range q.want {
		all = append(all, p.expression())
	}
	for _, group := range groups {
		all = append(all, anyOf(group, ""))
	}
	expression := strings.Join(all, " AND ")
	if len(q.avoid) == 0 {
		return expression
	}
	var none []string
	for _, p := range q.avoid {
		none = append(none, p.expression())
	}
	return "(" + expression + ") NOT (" + strings.Join(none, " OR ") + ")"
}

func (p phrase) expression() string {
	var forms []string
	for _, end := range p.ends {
		forms = append(forms, strings.Join(append(slices.Clip(p.head), end), " "))
	}
	if p.prefix {
		return anyOf(forms, "*")
	}
	return anyOf(forms, "")
}

func anyOf[S ~string](phrases []S, suffix string) string {
	quoted := make([]string, len(phrases))
	for i, p := range phrases {
		quoted[i] = `"` + string(p) + `"` + suffix
	}
	return "(" + strings.Join(quoted, " OR ") + ")"
}

// Matches reports whether a message with these parts matches q, as the index would.
func (q Query) Matches(parts []text.Part) bool {
	var tokens []string
	for _, part := range parts {
		own, _ := tokenize(part.Text)
		tokens = append(append(tokens, own...), partBreak)
	}
	found := func(p phrase) bool { return len(p.find(tokens)) > 0 }
	return !slices.ContainsFunc(q.avoid, found) &&
		!slices.ContainsFunc(q.want, func(p phrase) bool { return !found(p) })
}

// Locate returns where q's words lie in the text of one part, in order and
// without overlaps, and which of q's words and phrases they are.
func (q Query) Locate(s string) (spans []Span, which []int) {
	tokens, places := tokenize(s)
	var all []Span
	for n, p := range q.want {
		starts := p.find(tokens)
		for _, i := range starts {
			all = append(all, Span{places[i].Start, places[i+len(p.head)].End})
		}
		if len(starts) > 0 {
			which = append(which, n)
		}
	}
	slices.SortFunc(all, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	for _, span := range all {
		if last := len(spans) - 1; last >= 0 && span.Start <= spans[last].End {
			spans[last].End = max(spans[last].End, span.End)
		} else {
			spans = append(spans, span)
		}
	}
	return spans, which
}

// find returns the index of the first token of each place where p occurs.
func (p phrase) find(tokens []string) []int {
	var starts []int
	for i := 0; i+len(p.head) < len(tokens); i++ {
		last := tokens[i+len(p.head)]
		ends := func(end string) bool { return last == end || p.prefix && strings.HasPrefix(last, end) }
		if slices.Equal(tokens[i:i+len(p.head)], p.head) && slices.ContainsFunc(p.ends, ends) {
			starts = append(starts, i)
		}
	}
	return starts
}
