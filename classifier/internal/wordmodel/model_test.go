package wordmodel

import (
	"fmt"
	"hash/maphash"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

var seed = maphash.MakeSeed()

func hash(word string) uint64 { return maphash.String(seed, word) | 1 }

func hashes(words ...string) (all []uint64) {
	for _, word := range words {
		all = append(all, hash(word))
	}
	return all
}

func TestItLearnsWhichWordsGoWithWhichClass(t *testing.T) {
	var examples []Example
	for i := range 3 * maxClasses {
		class := fmt.Sprintf("%03d", i%maxClasses)
		examples = append(examples, Example{Words: []string{"error", "a" + class, "b" + class, "c" + class, "d" + class}, Class: class})
	}
	model, err := Parse(Train(examples), hash)
	if err != nil {
		t.Fatal(err)
	}
	var scores Scores
	for class, name := range model.Classes {
		model.Score(hashes("error", "unheard", "a"+name, "b"+name, "c"+name, "d"+name), &scores)
		if leader, own := scores.Leader(), scores.Take(class); leader != class || own < 0 || scores.Best() > -0.8 {
			t.Fatalf("class %d scores %.2f, the next %.2f, and %d leads", class, own, scores.Best(), leader)
		}
	}
	if model.Score(hashes("unheard"), &scores); scores.Best() != baseline {
		t.Errorf("an unknown word scores %.2f", scores.Best())
	}
}

func TestScoresAreTheSumsOfTheWeights(t *testing.T) {
	random, text := rand.New(rand.NewPCG(1, 2)), []byte("classes\n")
	var words []string
	for i := range MaxText {
		words = append(words, fmt.Sprint("word", i))
		text = append(text, words[i]+" 5 "...)
		for class := range maxClasses {
			text = append(text, byte(max(lowest+random.IntN(32), highest-class*32))) // the first class has the most that can overflow
		}
		text = append(text, '\n')
	}
	model, err := Parse(text, hash)
	if err != nil {
		t.Fatal(err)
	}
	for count := range MaxText + 1 {
		var scores Scores
		model.Score(hashes(slices.Concat(words[:count], words[:count])...), &scores)
		for class := range maxClasses {
			sum := 0
			for _, word := range words[:count] {
				sum += model.Weight(hash(word), class)
			}
			want := baseline + float64(sum)/stepsPerUnit/max(5*math.Sqrt(float64(count)), leastLength)
			if got := scores.Take(class); math.Abs(got-want) > 1e-6 {
				t.Fatalf("%d words, class %d: got %f, want %f", count, class, got, want)
			}
		}
	}
}
