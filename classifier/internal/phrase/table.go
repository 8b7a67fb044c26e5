package phrase

import "slices"

// A trie holds each phrase and each of its prefixes under the hash of its
// words. It is an open-addressed table, since a Go map's look-up was a tenth
// of a verdict's time.
type trie struct {
	nodes []node // the length is a power of two, and at most half are used
	used  int
	// filter has eight bits for each node. It settles most misses, and is small enough to stay in the cache.
	filter []uint8
}

func newTrie(size int) trie { return trie{nodes: make([]node, size), filter: make([]uint8, size)} }

func (t *trie) filterBit(hash uint64) (bits *uint8, bit uint8) {
	return &t.filter[hash>>32&uint64(len(t.filter)-1)], 1 << (hash >> 61)
}

// mayHave is false only for a hash that was never inserted.
func (t *trie) mayHave(hash uint64) bool {
	bits, bit := t.filterBit(hash)
	return *bits&bit != 0
}

type node struct {
	hash      uint64
	phrase    int32
	continues bool
}

// find gives the node of a hash, or the empty node where it would go.
func (t *trie) find(hash uint64) *node {
	mask := uint64(len(t.nodes) - 1)
	for at := hash >> 32; ; at++ {
		if n := &t.nodes[at&mask]; n.hash == hash || n.hash == 0 {
			return n
		}
	}
}

func (t *trie) insert(hash uint64) *node {
	if 2*t.used >= len(t.nodes) {
		old := t.nodes
		*t = newTrie(2 * len(old))
		for _, n := range old {
			if n.hash != 0 {
				*t.insert(n.hash) = n
			}
		}
	}
	n := t.find(hash)
	if n.hash == 0 {
		n.hash = hash
		t.used++
		bits, bit := t.filterBit(hash)
		*bits |= bit
	}
	return n
}

const filterWords = 8

// An idSet is a set of phrase ids, with a filter that settles most misses.
type idSet struct {
	filter [filterWords]uint64
	sorted []int32
}

func setFilterBit(filter *[filterWords]uint64, id int32) {
	filter[id>>6&(filterWords-1)] |= 1 << (id & 63)
}

func newIDSet(ids []int32) idSet {
	slices.Sort(ids)
	set := idSet{sorted: slices.Compact(ids)}
	for _, id := range set.sorted {
		setFilterBit(&set.filter, id)
	}
	return set
}

func (s *idSet) has(id int32) bool {
	return s.filter[id>>6&(filterWords-1)]>>(id&63)&1 != 0 && s.search(id)
}

// mayShare is false only if none of the ids that made the filter is in s.
func (s *idSet) mayShare(filter *[filterWords]uint64) bool {
	var shared uint64
	for i := range filter {
		shared |= s.filter[i] & filter[i]
	}
	return shared != 0
}

func (s *idSet) search(id int32) bool {
	if len(s.sorted) <= 16 { // a binary search mispredicts more than it saves
		return slices.Contains(s.sorted, id)
	}
	_, found := slices.BinarySearch(s.sorted, id)
	return found
}
