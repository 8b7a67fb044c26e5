package wordmodel

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// An Example is a text's words, which hold no white space, and its class.
type Example struct {
	Words []string
	Class string
}

const (
	// leastExamples is how many examples must have a word for it to count.
	leastExamples = 2
	// cost trades fitting the examples against small weights. It was chosen by cross-validation.
	cost   = 0.5
	rounds = 12
)

// A vector is an example's known words, scaled to a length of at most 1.
type vector []feature

type feature struct {
	word  int
	value float64
}

// Train fits one support vector machine for each class against the rest, and
// writes the model. The same examples give the same model.
func Train(examples []Example) []byte {
	classes, counts := map[string]bool{}, map[string]int{}
	for _, e := range examples {
		classes[e.Class] = true
		for _, word := range distinct(e.Words) {
			counts[word]++
		}
	}
	maps.DeleteFunc(counts, func(_ string, count int) bool { return count < leastExamples })
	names, words := slices.Sorted(maps.Keys(classes)), slices.Sorted(maps.Keys(counts))
	rarities, rows := make([]float64, len(words)), make([][]byte, len(words))
	for i, word := range words {
		rarities[i] = 1 + math.Log(float64(1+len(examples))/float64(1+counts[word]))
		rows[i] = bytes.Repeat([]byte{lowest}, maxClasses)
	}
	vectors := make([]vector, len(examples))
	for i, e := range examples {
		vectors[i] = vectorOf(e, words, rarities)
	}
	for class, name := range names {
		for i, weight := range fit(vectors, len(words), func(i int) bool { return examples[i].Class == name }) {
			rows[i][class] = byte(min(max(zero+math.Round(weight*rarities[i]*stepsPerUnit), lowest), highest))
		}
	}
	text := fmt.Appendln(nil, strings.Join(names, " "))
	for i, word := range words {
		text = fmt.Appendf(text, "%s %.1f %s\n", word, rarities[i], rows[i])
	}
	return text
}

func distinct(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }

func vectorOf(e Example, known []string, rarities []float64) (v vector) {
	var squares float64
	for _, word := range distinct(e.Words) {
		if i, found := slices.BinarySearch(known, word); found {
			v, squares = append(v, feature{i, rarities[i]}), squares+rarities[i]*rarities[i]
		}
	}
	for i := range v {
		v[i].value /= max(math.Sqrt(squares), leastLength)
	}
	return v
}

// fit minimizes the squared hinge loss by coordinate descent on its dual.
func fit(vectors []vector, words int, belongs func(example int) bool) []float64 {
	const damping = 1 / (2 * cost)
	weights := make([]float64, words)
	pulls, order := make([]float64, len(vectors)), rand.New(rand.NewPCG(1, 2))
	for range rounds {
		for _, i := range order.Perm(len(vectors)) {
			sign, score := -1.0, float64(baseline)
			if belongs(i) {
				sign = 1
			}
			for _, f := range vectors[i] {
				score += weights[f.word] * f.value
			}
			change := max(-(sign*score-1+damping*pulls[i])/(1+damping), -pulls[i])
			if change == 0 {
				continue
			}
			pulls[i] += change
			for _, f := range vectors[i] {
				weights[f.word] += change * sign * f.value
			}
		}
	}
	return weights
}
