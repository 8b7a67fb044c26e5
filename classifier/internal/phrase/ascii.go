package phrase

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// Nearly all text is ASCII, and this file reads it eight bytes at a time. A
// test holds it against appendWords.

const ones, tops = 0x0101010101010101, 0x8080808080808080

// within sets the top bit of each ASCII byte from low to high.
func within(bytes, low, high uint64) uint64 {
	return (bytes + ones*(0x80-low)) &^ (bytes + ones*(0x7f-high)) & tops
}

// gather packs the top bits of eight bytes into the highest byte.
func gather(flags uint64) uint64 { return flags * 0x0002040810204081 & (0xff << 56) }

// A block has a bit for each of 64 bytes.
type block struct{ alnum, lower, upper, space uint64 }

func readBlock(text *[64]byte) (b block, ascii bool) {
	var all uint64
	for i := 0; i < len(text); i += 8 {
		bytes := binary.LittleEndian.Uint64(text[i:])
		all |= bytes
		b.lower = b.lower>>8 | gather(within(bytes, 'a', 'z'))
		b.upper = b.upper>>8 | gather(within(bytes, 'A', 'Z'))
		b.alnum = b.alnum>>8 | gather(within(bytes, '0', '9'))
		b.space = b.space>>8 | gather(within(bytes, 0, ' '))
	}
	b.alnum |= b.lower | b.upper
	return b, all&tops == 0
}

// appendASCIIWords is appendWords, or gives up at a byte beyond ASCII.
func appendASCIIWords(words []word, text string) (_ []word, ascii bool) {
	var before block
	var pieces int32
	ended := len(words)
	for base := 0; base <= len(text); base += 64 {
		var bytes [64]byte
		copy(bytes[:], text[base:])
		b, ascii := readBlock(&bytes)
		if !ascii {
			return words, false
		}
		afterAlnum, humps := b.alnum<<1|before.alnum>>63, b.upper&(b.lower<<1|before.lower>>63)
		starts, ends, gaps := b.alnum&^afterAlnum|humps, afterAlnum&^b.alnum|humps, b.space&^(b.space<<1|before.space>>63)
		begun, count := len(words), bits.OnesCount64(starts)
		words = slices.Grow(words, count)[:begun+count]
		beginWords(words[begun:], int32(base), pieces, starts, gaps)
		count = bits.OnesCount64(ends)
		endWords(words[ended:][:count], text, base, ends)
		before, pieces, ended = b, pieces+int32(bits.OnesCount64(gaps)), ended+count
	}
	return words, true
}

func beginWords(words []word, base, pieces int32, starts, gaps uint64) {
	for i := range words {
		w := &words[i]
		w.start, w.piece = base+int32(bits.TrailingZeros64(starts)), pieces+int32(bits.OnesCount64(gaps&(starts^(starts-1))))
		starts &= starts - 1
	}
}

func endWords(words []word, text string, base int, ends uint64) {
	for i := range words {
		w, end := &words[i], base+bits.TrailingZeros64(ends)
		ends &= ends - 1
		w.end, w.singular = int32(end), 0
		size := end - int(w.start)
		if size > 8 || end < 8 {
			w.spell(text[w.start:end], hashASCII)
			continue
		}
		last := binary.LittleEndian.Uint64([]byte(text[end-8:end])) | ones*0x20
		w.hash = last >> (-8 * size & 63)
		w.numeric = w.hash&(ones*0x40) == 0 // only letters have that bit
		if last>>56 == 's' && size > 3 && byte(last>>48) != 's' {
			w.singular = last << 8 >> (-8 * (size - 1) & 63)
		}
	}
}

// hashASCII gives, for a word of up to eight bytes, those bytes in lower case.
func hashASCII(word string) (hash uint64) {
	if len(word) < 8 {
		for i := len(word) - 1; i >= 0; i-- {
			hash = hash<<8 | uint64(word[i]|0x20)
		}
		return hash
	}
	if len(word) > 8 {
		hash = uint64(len(word))
	}
	for rest := word; len(rest) > 8; rest = rest[8:] {
		hash = extend(hash, binary.LittleEndian.Uint64([]byte(rest[:8]))|ones*0x20)
	}
	return hash ^ (binary.LittleEndian.Uint64([]byte(word[len(word)-8:])) | ones*0x20)
}
