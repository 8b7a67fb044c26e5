package bus

import (
	"testing"
	"time"
)

func TestOnlyAFloodGoesAsBatches(t *testing.T) {
	var gauge floodGauge
	now := time.Unix(1e9, 0)
	for _, step := range []struct {
		what    string
		after   time.Duration
		events  int
		batched bool
	}{
		{"a burst", 0, floodAllowance, false},
		{"a steady stream", time.Second, 1000, false},
		{"a faster one", time.Second / 2, 1000, true},
		{"a flood", time.Millisecond, 1_000_000, true},
		{"a few within it", 0, smallestBatch - 1, false},
		{"a burst soon after it", 2 * time.Second, floodAllowance, false},
		{"a flood out of the calm", time.Hour, floodAllowance + 1, true},
	} {
		if now = now.Add(step.after); gauge.add(step.events, now) != step.batched {
			t.Errorf("%s: batched is %t", step.what, !step.batched)
		}
	}
}
