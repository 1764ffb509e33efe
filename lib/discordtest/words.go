package discordtest

import (
	"math"
	"strings"
	"sync"
)

// CommonWord is the most frequent word of generated text.
const CommonWord = "the"

const (
	everydayWords = CommonWord + ` to a and is it of in that for you on this with we have not but be can just so if are was
		what there when will about now how like one all out up do new time get know think good need see work make still
		lamp tide boat storm night light harbour rope signal weather chart north morning keeper stairs lens fog radio
		supply paint gull anchor engine crew coast wind island rock letter log watch repair spare battery ferry bell
		today tomorrow thanks please sorry maybe again soon early late broken fixed ready quiet bright cold`
	vocabularySize = 40_000
)

// beyondASCII holds phrases that exercise normalization and word splitting.
var beyondASCII = []string{
	"灯台の点検は明朝です", "今晚海上有大雾", "등대 불빛이 밝다", "المنارة تعمل الليلة", "маяк снова горит",
	"crème brûlée à la côte", "ＦＯＧ ｈｏｒｎ", "light\u200bhouse oﬃce", "🌊⛵🌙", `a "quoted" back\slash`,
}

// vocabulary is everyday words, then a long tail of made-up ones.
var vocabulary = sync.OnceValue(func() []string {
	words := strings.Fields(everydayWords)
	const consonants, vowels = "bdfghklmnprstv", "aeiou"
	for n := len(consonants) * len(vowels); len(words) < vocabularySize; n++ {
		var word []byte
		for rest := n; rest > 0; rest /= len(consonants) * len(vowels) {
			word = append(word, consonants[rest%len(consonants)], vowels[rest/len(consonants)%len(vowels)])
		}
		words = append(words, string(word))
	}
	return words
})

func (p *population) word(d *dice) string { return p.words[d.skewed(len(p.words))] }

func (p *population) sentence(d *dice, words int) string {
	var b strings.Builder
	b.Grow(7 * words)
	for i := range words {
		if i > 0 {
			b.WriteByte(' ')
		}
		b.WriteString(p.word(d))
	}
	return b.String()
}

// dice is a SplitMix64 generator: seeding one for each message costs nothing.
type dice uint64

func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (d *dice) roll() uint64 {
	*d += 0x9e3779b97f4a7c15
	return mix(uint64(*d))
}

func (d *dice) below(n int) int { return int(d.roll() % uint64(n)) }

// skewed returns a number below n by Zipf's law: k comes up in proportion to 1/(k+1).
func (d *dice) skewed(n int) int {
	// A float's bits grow almost as its logarithm does, which saves math.Pow.
	low, high := math.Float64bits(1), math.Float64bits(float64(n+1))
	return int(math.Float64frombits(low+d.roll()%(high-low))) - 1
}
