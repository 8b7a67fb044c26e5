package bus

import (
	"sync"
	"time"
)

// Events go one a message, where any subscriber of mcpx.raw.> sees them. Only
// a flood travels as batches, which cost the log a fraction of that.
const (
	// A connection floods once it is floodAllowance events ahead of one each floodPace.
	floodAllowance = 2000
	floodPace      = time.Millisecond
	// smallestBatch is the number of events below which a batch saves too little.
	smallestBatch = 32
)

// floodGauge tells a flood from a burst. Its zero value has seen no events.
type floodGauge struct {
	mu sync.Mutex
	// calmAt is when the events so far would all have gone, at floodPace.
	calmAt time.Time
}

// add counts events that leave now, and reports whether they go as batches.
func (g *floodGauge) add(events int, now time.Time) bool {
	const allowance = floodAllowance * floodPace
	g.mu.Lock()
	defer g.mu.Unlock()
	ahead := max(0, g.calmAt.Sub(now)) + time.Duration(events)*floodPace
	g.calmAt = now.Add(min(ahead, allowance))
	return ahead > allowance && events >= smallestBatch
}
