package phrase

import (
	"slices"
	"sync"
)

// Shapes are found by their look, and take the first phrase ids.
const (
	noPhrase int32 = iota
	shapeNumber
	shapeVariable
	shapeUnexpanded
	firstPhrase
)

// anyText is the group that every text has.
const anyText = 0

var shapes = map[string]int32{"@number": shapeNumber, "@variable": shapeVariable, "@unexpanded": shapeUnexpanded}

// An Index holds the phrases of all its patterns. It is built with Define,
// Compile and Watch; after Finish it is safe for concurrent use.
type Index struct {
	trie trie
	// triggers lists, by phrase, the watched sequences whose key step has it.
	triggers lists[trigger]
	// groupsOf lists, by phrase and in rising order, the groups that have it.
	groupsOf lists[int32]
	// filters has, by group, a bit for each of its phrases modulo 64. It settles most misses.
	filters   []uint64
	watched   []*sequence
	nameLeads []string
	scans     sync.Pool

	// The rest is needed only until Finish.
	factKeys  []string
	sets      map[string]choice
	sequences []*sequence
	// groups are the distinct sets of phrases that steps choose from. groupIDs finds one by its hash.
	groups   [][]int32
	groupIDs map[uint64]int32
	// commonness estimates, by phrase, how often it occurs: the more patterns
	// use it, and the fewer its words, the more often.
	commonness []float32
	atom       split
}

// A trigger names a watched sequence without pointing to it, so that one which is never tried is never loaded.
type trigger struct {
	seq, rank int32
	// needs is a group without which the sequence cannot match.
	needs int32
}

// NewIndex makes an empty index whose patterns may test the given facts as key=value.
// A quoted name that follows one of nameLeads matches nothing: its words say
// what something is called, not what happened.
func NewIndex(factKeys, nameLeads []string) *Index {
	return &Index{
		nameLeads:  nameLeads,
		trie:       newTrie(1 << 10),
		factKeys:   factKeys,
		sets:       map[string]choice{},
		groups:     [][]int32{anyText: nil},
		groupIDs:   map[uint64]int32{},
		commonness: []float32{shapeNumber: 1000, shapeVariable: 1, shapeUnexpanded: 1},
	}
}

// intern gives the ids of phrases.
func (ix *Index) intern(phrases choice) []int32 {
	ids := make([]int32, len(phrases))
	for i, words := range phrases {
		var hash uint64
		for i, w := range words[:len(words)-1] {
			hash = extend(hash, w)
			ix.trie.insert(hash).next |= bitOf(words[i+1])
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

// group gives the id of a set of phrases. Steps with the same phrases share it.
func (ix *Index) group(phrases []int32) int32 {
	slices.Sort(phrases)
	phrases = slices.Compact(phrases)
	hash := uint64(hashStart)
	for _, id := range phrases {
		hash = extend(hash, uint64(id))
	}
	id, known := ix.groupIDs[hash]
	if !known || !slices.Equal(ix.groups[id], phrases) {
		id = int32(len(ix.groups))
		ix.groups, ix.groupIDs[hash] = append(ix.groups, phrases), id
	}
	return id
}

// MaxRank is the highest rank of a watched pattern.
const MaxRank = 127

// Watch makes Scan.Next report the pattern under tag, which Scan.Has and Scan.Find
// can then no longer take. The rank is from 0 to MaxRank.
func (ix *Index) Watch(pattern Pattern, tag, rank int) {
	for _, seq := range pattern.alternatives {
		seq.watched, seq.tag, seq.id, seq.rank = true, tag, int32(len(ix.watched)), int32(rank)
		ix.watched = append(ix.watched, seq)
	}
}

// Finish makes the index ready for scanning.
func (ix *Index) Finish() {
	commonness := make([]float32, len(ix.groups))
	ix.filters = make([]uint64, len(ix.groups))
	for id, group := range ix.eachMember {
		ix.filters[group] |= 1 << (id & 63)
		commonness[group] = max(commonness[group], ix.commonness[id])
	}
	for _, seq := range ix.sequences {
		seq.chooseKey(commonness)
	}
	ix.triggers = newLists(len(ix.commonness), ix.eachTrigger)
	ix.dropUnaskedGroups()
	ix.groupsOf = newLists(len(ix.commonness), ix.eachMember)
	ix.sets, ix.sequences, ix.groups, ix.groupIDs, ix.commonness, ix.atom = nil, nil, nil, nil, nil, split{}
}

// dropUnaskedGroups spares a scan the groups that are only the key of a watched sequence, which its triggers find.
func (ix *Index) dropUnaskedGroups() {
	asked := make([]bool, len(ix.groups))
	for _, seq := range ix.sequences {
		for i, s := range seq.steps {
			asked[s.group] = asked[s.group] || i != seq.key || !seq.watched
		}
	}
	for group := range ix.groups {
		if !asked[group] {
			ix.groups[group] = nil
		}
	}
}

func (ix *Index) eachMember(yield func(phrase, group int32) bool) {
	for group, phrases := range ix.groups {
		for _, id := range phrases {
			if !yield(id, int32(group)) {
				return
			}
		}
	}
}

func (ix *Index) eachTrigger(yield func(phrase int32, t trigger) bool) {
	for _, seq := range ix.watched {
		for _, id := range ix.groups[seq.keyGroup] {
			if !yield(id, trigger{seq.id, seq.rank, seq.needs}) {
				return
			}
		}
	}
}

// chooseKey makes the rarest step the key, and notes the rarest of the other groups that a match needs.
func (seq *sequence) chooseKey(commonness []float32) {
	for i, s := range seq.steps {
		if commonness[s.group] < commonness[seq.steps[seq.key].group] {
			seq.key = i
		}
	}
	seq.keyGroup = seq.steps[seq.key].group
	for _, part := range append([]*sequence{seq}, seq.also...) {
		for _, s := range part.steps {
			if s.group != seq.keyGroup && (seq.needs == anyText || commonness[s.group] < commonness[seq.needs]) {
				seq.needs = s.group
			}
		}
	}
}
