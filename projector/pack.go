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
	at      int
	broken  bool
	// brief reads a failure only as far as its cause.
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

// more reports whether a blob that is being read goes on.
func (p *packer) more() bool { return p.at < len(p.in) && !p.broken }

func packInt[T ~int | ~int64](p *packer, n *T) {
	if !p.reading {
		p.out = binary.AppendUvarint(p.out, uint64(*n))
		return
	}
	*n = T(p.uvarint())
}

func (p *packer) uvarint() (value uint64) {
	in, at := p.in, p.at
	for shift := uint(0); uint(at) < uint(len(in)); shift += 7 {
		b := in[at]
		at++
		if value |= uint64(b&0x7f) << (shift & 63); b < 0x80 {
			break
		}
	}
	p.at = at
	return value
}

// length packs the count of what follows, each of which takes at least a byte.
func (p *packer) length(n int) int {
	if !p.reading {
		packInt(p, &n)
		return n
	}
	count := p.uvarint()
	if count > uint64(len(p.in)-p.at) {
		p.broken = true
		return 0
	}
	return int(count)
}

func packText[T ~string](p *packer, s *T) {
	if n := p.length(len(*s)); p.reading {
		*s, p.at = T(p.in[p.at:][:n]), p.at+n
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

// packLength packs the length of a list whose items follow.
func packLength[T any](p *packer, list *[]T) {
	if n := p.length(len(*list)); p.reading {
		*list = append((*list)[:0], make([]T, n)...)
	}
}

func packList[T any](p *packer, list *[]T, fields func(*T, *packer)) {
	packLength(p, list)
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
