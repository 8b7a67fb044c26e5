// Package wordmodel scores how much the words of a text resemble those of each
// class of example texts. It is a linear model over the distinct words, each
// weighted by its rarity.
//
// A model is text. Its first line names the classes. Each further line is a
// word, its rarity, and a character for its weight in each class.
package wordmodel

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"strings"
)

const (
	// maxClasses is the length of each word's weights, a multiple of stripe.
	maxClasses = 112
	maxWords   = 1 << 14
	// MaxText is the most words that Score reads. Examples are short, and a long text would resemble none.
	MaxText = 128

	// A weight is one of 32 characters from lowest on, so that eight of them add up within a byte.
	lowest, zero, highest = '@', '@' + 9, '@' + 31
	// stepsPerUnit also caps a weight, so that no one word decides.
	stepsPerUnit = 4

	// baseline is the score of a text with no known word.
	baseline = -1
	// leastLength is about that of two rare words. It keeps one common word from passing for a whole text.
	leastLength = 11
)

// A Model is safe for concurrent use.
type Model struct {
	Classes []string
	text    []byte
	// slots is an open-addressed table of the words.
	slots [maxWords]slot
}

type slot struct {
	hash uint64
	// weights is the offset of the word's weights in the text.
	weights       int32
	squaredRarity float32
}

var errMalformed = errors.New("the word model is malformed")

// Parse reads what Train wrote. hash must give what Score is given for that word, and never 0.
func Parse(text []byte, hash func(word string) uint64) (*Model, error) {
	classes, rest, _ := bytes.Cut(text, []byte("\n"))
	m := &Model{Classes: strings.Fields(string(classes)), text: text}
	if len(m.Classes) > maxClasses || bytes.Count(rest, []byte("\n")) > maxWords*3/4 {
		return nil, errMalformed
	}
	end := len(text) - len(rest)
	for line := range bytes.Lines(rest) {
		end += len(line)
		word, line, _ := bytes.Cut(line, []byte(" "))
		field, weights, _ := bytes.Cut(line, []byte(" "))
		rarity, err := strconv.ParseFloat(string(field), 32)
		if err != nil || len(bytes.TrimSpace(weights)) != maxClasses {
			return nil, errMalformed
		}
		h := hash(string(word))
		m.slots[m.find(h)] = slot{h, int32(end - len(weights)), float32(rarity * rarity)}
	}
	return m, nil
}

// find gives the slot of a word, or the empty one where it would go.
func (m *Model) find(hash uint64) uint64 {
	for at := hash * 0x9e3779b97f4a7c15 >> 50; ; at++ {
		if s := &m.slots[at%maxWords]; s.hash == hash || s.hash == 0 {
			return at % maxWords
		}
	}
}

// Scores has a score for each class: about 1 for a text like its examples, and about -1 for any other.
type Scores struct {
	// sums are the words' weights from lowest on, in the order of place.
	sums  [maxClasses / 4]uint64
	zeros int
	scale float64
}

// Score reads up to MaxText words.
func (m *Model) Score(words []uint64, scores *Scores) {
	var seen [maxWords / 64]uint64
	var rows [MaxText]int32
	var count uint
	var squares float32
	for _, word := range words[:min(len(words), MaxText)] {
		at := m.find(word) % maxWords
		if s, bit := &m.slots[at], uint64(1)<<(at%64); s.hash != 0 && seen[at/64]&bit == 0 {
			seen[at/64] |= bit
			rows[count%MaxText], squares = s.weights, squares+s.squaredRarity
			count++
		}
	}
	*scores = Scores{zeros: int(count) * (zero - lowest), scale: 1 / (stepsPerUnit * max(math.Sqrt(float64(squares)), leastLength))}
	for rest := rows[:count]; len(rest) > 0; rest = rest[min(len(rest), 8):] {
		for class := 0; class < maxClasses; class += stripe {
			addUp(m.text[class:], rest[:min(len(rest), 8)], (*[stripe / 4]uint64)(scores.sums[class/4:]))
		}
	}
}

// stripe is as many weights as the processor's registers hold.
const stripe = 56

// addUp adds a stripe of up to eight rows, eight weights at a time, and spreads those over 16 bits each.
func addUp(text []byte, rows []int32, sums *[stripe / 4]uint64) {
	const ones, evenBytes = 0x0101010101010101, 0x00ff00ff00ff00ff
	a := -uint64(len(rows)) * lowest * ones
	b, c, d, e, f, g := a, a, a, a, a, a
	for _, row := range rows {
		w := (*[stripe]byte)(text[row:])
		a += binary.LittleEndian.Uint64(w[0:])
		b += binary.LittleEndian.Uint64(w[8:])
		c += binary.LittleEndian.Uint64(w[16:])
		d += binary.LittleEndian.Uint64(w[24:])
		e += binary.LittleEndian.Uint64(w[32:])
		f += binary.LittleEndian.Uint64(w[40:])
		g += binary.LittleEndian.Uint64(w[48:])
	}
	spread := func(at int, sum uint64) {
		sums[at] += sum & evenBytes
		sums[at+1] += sum >> 8 & evenBytes
	}
	spread(0, a)
	spread(2, b)
	spread(4, c)
	spread(6, d)
	spread(8, e)
	spread(10, f)
	spread(12, g)
}

// place is where addUp leaves the sum of a class.
func place(class int) (index, shift int) { return class/8*2 + class%2, class % 8 / 2 * 16 }

func (s *Scores) sum(class int) uint16 {
	index, shift := place(class)
	return uint16(s.sums[index] >> shift)
}

func (s *Scores) score(sum uint16) float64 {
	// The conversion keeps some processors from fusing the two operations, which would round otherwise.
	return baseline + float64(s.scale*float64(int(sum)-s.zeros))
}

// Take gives the score of a class, and leaves that out of Best and Leader.
func (s *Scores) Take(class int) float64 {
	sum := s.sum(class)
	index, shift := place(class)
	s.sums[index] &^= 0xffff << shift
	return s.score(sum)
}

// Best is the highest score.
func (s *Scores) Best() float64 { return s.score(s.highest()) }

func (s *Scores) highest() uint16 {
	const tops = 0x8000800080008000 // no sum reaches these bits
	var best uint64
	for _, four := range s.sums {
		higher := ((four | tops) - best) & tops
		best ^= (best ^ four) & (higher - higher>>15)
	}
	return max(uint16(best), uint16(best>>16), uint16(best>>32), uint16(best>>48))
}

// Leader is the first class with the highest score.
func (s *Scores) Leader() (class int) {
	for best := s.highest(); s.sum(class) != best; {
		class++
	}
	return class
}

// Weight is how much a word speaks for a class, in no unit.
func (m *Model) Weight(word uint64, class int) int {
	if s := m.slots[m.find(word)]; s.hash != 0 {
		return int(m.text[int(s.weights)+class]) - zero
	}
	return 0
}
