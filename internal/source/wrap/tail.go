package wrap

import (
	"bytes"
	"strings"
	"sync"
	"time"
)

const tailBytes = 12 << 10

// tail keeps a process's last output, and when it came.
type tail struct {
	mu     sync.Mutex
	chunks []chunk
	size   int
	// cut is true if the oldest chunk starts in the middle of a line.
	cut bool
}

type chunk struct {
	at   time.Time
	data []byte
}

func (t *tail) add(data []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(data) > tailBytes {
		t.chunks, t.size, t.cut = nil, 0, true
		data = bytes.Clone(data[len(data)-tailBytes:])
	}
	t.chunks, t.size = append(t.chunks, chunk{time.Now(), data}), t.size+len(data)
	for t.size-len(t.chunks[0].data) >= tailBytes {
		t.dropOldest()
	}
}

func (t *tail) dropOldest() {
	oldest := t.chunks[0].data
	t.cut = !bytes.HasSuffix(oldest, []byte("\n"))
	t.chunks[0], t.chunks, t.size = chunk{}, t.chunks[1:], t.size-len(oldest)
}

// since returns the output from a moment on. A word that was cut is left out,
// because the rest of a secret would no longer be recognised as one.
func (t *tail) since(moment time.Time) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.chunks) > 0 && t.chunks[0].at.Before(moment) {
		t.dropOldest()
	}
	var all strings.Builder
	for _, c := range t.chunks {
		all.Write(c.data)
	}
	text := all.String()
	if t.cut {
		_, rest, found := strings.Cut(text, "\n")
		if !found || strings.TrimSpace(rest) == "" {
			_, rest, _ = strings.Cut(text, " ")
		}
		text = rest
	}
	return strings.TrimSpace(text)
}
