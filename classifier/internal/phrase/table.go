package phrase

import (
	"iter"
	"slices"
)

// A trie holds each phrase and each of its prefixes under the hash of its
// words. It is an open-addressed table, since a Go map's look-up was a tenth
// of a verdict's time.
type trie struct {
	nodes []node // the length is a power of two, and at most half are used
	used  int
	// filter settles most misses, and is small enough to stay in the cache.
	filter *[1 << 12]uint64
}

func newTrie(size int) trie { return trie{nodes: make([]node, size), filter: new([1 << 12]uint64)} }

// mayHave is false only for a hash that was never inserted.
func (t *trie) mayHave(hash uint64) bool { return t.filter[hash>>52]&(1<<(hash>>46&63)) != 0 }

type node struct {
	hash   uint64
	phrase int32
	// next has the bitOf each word that can follow.
	next uint32
}

func bitOf(word uint64) uint32 { return 1 << (extend(0, word) >> 59) }

// find gives the node of a hash, or the empty node where it would go.
func (t *trie) find(hash uint64) *node {
	mask := uint64(len(t.nodes) - 1)
	for at := hash >> 24; ; at++ {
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
		t.filter[hash>>52] |= 1 << (hash >> 46 & 63)
	}
	return n
}

// lists holds a list for each phrase, end to end, so that the cache holds many.
type lists[T any] struct {
	starts []int32
	items  []T
}

// newLists reads its pairs of phrase and item twice: to count them, and to place them.
func newLists[T any](phrases int, pairs iter.Seq2[int32, T]) lists[T] {
	starts := make([]int32, phrases+1)
	for phrase := range pairs {
		starts[phrase+1]++
	}
	for i := range phrases {
		starts[i+1] += starts[i]
	}
	items, next := make([]T, starts[phrases]), slices.Clone(starts)
	for phrase, item := range pairs {
		items[next[phrase]] = item
		next[phrase]++
	}
	return lists[T]{starts, items}
}

func (l *lists[T]) of(phrase int32) []T { return l.items[l.starts[phrase]:l.starts[phrase+1]] }
