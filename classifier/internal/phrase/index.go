package phrase

import "sync"

// Shapes are found by their look, and take the first phrase ids.
const (
	noPhrase int32 = iota
	shapeNumber
	shapeVariable
	shapeUnexpanded
	firstPhrase
)

var shapes = map[string]int32{"@number": shapeNumber, "@variable": shapeVariable, "@unexpanded": shapeUnexpanded}

// An Index holds the phrases of all its patterns. It is built with Define,
// Compile and Watch; after Finish it is safe for concurrent use.
type Index struct {
	trie trie
	// triggers lists, by phrase, the watched sequences whose key step has it.
	triggers  [][]trigger
	watched   []*sequence
	nameLeads []string
	scans     sync.Pool

	// The rest is needed only until Finish.
	factKeys  []string
	sets      map[string]choice
	sequences []*sequence
	// commonness estimates, by phrase, how often it occurs: the more patterns
	// use it, and the fewer its words, the more often.
	commonness []float32
	words      []word
}

// A trigger names a watched sequence without pointing to it, so that one which is never tried is never loaded.
type trigger struct{ seq, rank int32 }

// NewIndex makes an empty index whose patterns may test the given facts as key=value.
// A quoted name that follows one of nameLeads matches nothing: its words say
// what something is called, not what happened.
func NewIndex(factKeys, nameLeads []string) *Index {
	return &Index{
		nameLeads:  nameLeads,
		trie:       newTrie(1 << 10),
		factKeys:   factKeys,
		sets:       map[string]choice{},
		commonness: []float32{shapeNumber: 1000, shapeVariable: 1, shapeUnexpanded: 1},
	}
}

// intern gives the ids of phrases.
func (ix *Index) intern(phrases choice) []int32 {
	ids := make([]int32, len(phrases))
	for i, words := range phrases {
		var hash uint64
		for _, w := range words[:len(words)-1] {
			hash = extend(hash, w)
			ix.trie.insert(hash).continues = true
		}
		node := ix.trie.insert(extend(hash, words[len(words)-1]))
		if node.phrase == noPhrase {
			node.phrase = int32(len(ix.commonness))
			ix.commonness = append(ix.commonness, 0)
		}
		ix.commonness[node.phrase] += 1 / float32(len(words)*len(words)*len(words))
		ids[i] = node.phrase
	}
	return ids
}

// MaxRank is the highest rank of a watched pattern.
const MaxRank = 127

// Watch makes Scan.Next report the pattern under tag. The rank is from 0 to MaxRank.
func (ix *Index) Watch(pattern Pattern, tag, rank int) {
	for _, seq := range pattern.alternatives {
		seq.tag, seq.id, seq.rank = tag, len(ix.watched), rank
		ix.watched = append(ix.watched, seq)
	}
}

// Finish makes the index ready for scanning.
func (ix *Index) Finish() {
	for _, seq := range ix.sequences {
		seq.key = ix.rarest(seq.steps)
	}
	ix.triggers = make([][]trigger, len(ix.commonness))
	for _, seq := range ix.watched {
		for _, id := range seq.steps[seq.key].phrases.sorted {
			ix.triggers[id] = append(ix.triggers[id], trigger{int32(seq.id), int32(seq.rank)})
		}
	}
	ix.sets, ix.sequences, ix.commonness, ix.words = nil, nil, nil, nil
}

func (ix *Index) rarest(steps []step) int {
	best, least := 0, float32(0)
	for i, s := range steps {
		var most float32
		for _, id := range s.phrases.sorted {
			most = max(most, ix.commonness[id])
		}
		if i == 0 || most < least {
			best, least = i, most
		}
	}
	return best
}
