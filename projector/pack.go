package projector

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"time"
)

// instant is a time in Unix nanoseconds. 0 is never.
type instant int64

const forever = instant(math.MaxInt64)

// instantOf clamps t to the years that an instant holds, 1970 to 2262.
func instantOf(t time.Time) instant {
	if t.IsZero() {
		return 0
	}
	return instant(min(max(t.Sub(time.Unix(0, 0)), 1), math.MaxInt64-1))
}

func (i instant) time() time.Time {
	if i == 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(i)).UTC()
}

// packer writes or reads a blob, field by field. One function lists the fields
// of a type for both directions, so that the two cannot drift apart. That list
// is part of the database's format. A blob that ends early reads as zeros.
type packer struct {
	reading bool
	out     []byte
	in      string
	broken  bool
	// brief skips a server's connection, which takes longer to read than all the rest.
	brief bool
}

func pack(buffer []byte, fields func(*packer)) []byte {
	p := packer{out: buffer}
	fields(&p)
	return p.out
}

func unpack[T ~[]byte | ~string](blob T, fields func(*packer)) error {
	p := packer{reading: true, in: string(blob)}
	if fields(&p); p.broken {
		return errDamaged
	}
	return nil
}

func packInt[T ~int | ~int64](p *packer, n *T) {
	if !p.reading {
		p.out = binary.AppendUvarint(p.out, uint64(*n))
		return
	}
	var value uint64
	in, used := p.in, 0
	for more := true; more && used < len(in); used++ {
		value |= uint64(in[used]&0x7f) << (7 * used & 63)
		more = in[used] >= 0x80
	}
	*n, p.in = T(value), in[used:]
}

// length packs the count of what follows, each of which takes at least a byte.
func (p *packer) length(n int) int {
	if packInt(p, &n); p.reading && (n < 0 || n > len(p.in)) {
		p.broken = true
		return 0
	}
	return n
}

func packText[T ~string](p *packer, s *T) {
	if n := p.length(len(*s)); p.reading {
		*s, p.in = T(p.in[:n]), p.in[n:]
	} else {
		p.out = append(p.out, *s...)
	}
}

func packFlag(p *packer, flag *bool) {
	n := 0
	if *flag {
		n = 1
	}
	packInt(p, &n)
	*flag = n != 0
}

func packList[T any](p *packer, list *[]T, fields func(*T, *packer)) {
	if n := p.length(len(*list)); p.reading {
		*list = append((*list)[:0], make([]T, n)...)
	}
	for i := range *list {
		fields(&(*list)[i], p)
	}
}

// packRare packs a value that is nearly always nil, as JSON.
func packRare[T any](p *packer, value **T) {
	var text string
	if !p.reading && *value != nil {
		encoded, err := json.Marshal(*value)
		text, p.broken = string(encoded), p.broken || err != nil
	}
	if packText(p, &text); p.reading {
		if *value = nil; text != "" && json.Unmarshal([]byte(text), value) != nil {
			p.broken = true
		}
	}
}
