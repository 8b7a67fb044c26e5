package classifier

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/schema"
)

const benchFiller = "2026-01-05T10:00:00.000Z [notes] [info] Loading the index from /srv/notes/data/index.db\n" +
	"2026-01-05T10:00:00.120Z [notes] [info] Registered 14 tools and 2 prompts for this workspace\n" +
	"    at process.processTicksAndRejections (node:internal/process/task_queues:105:5)\n"

// typicalEvents are the examples of all rules, each filled up to 300 bytes with log lines.
func typicalEvents(b *testing.B) []schema.Event {
	events := exampleEvents(b)
	for i := range events {
		event := &events[i]
		event.Message, event.Stderr = strings.ReplaceAll(event.Message, `\n`, "\n"), strings.ReplaceAll(event.Stderr, `\n`, "\n")
		event.Stderr = (benchFiller + benchFiller)[:max(0, 299-len(event.Message)-len(event.Stderr))] + "\n" + event.Stderr
	}
	return events
}

func benchmarkStamp(b *testing.B, c *Classifier, events []schema.Event) {
	c.Stamp(events[0])
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		c.Stamp(events[i%len(events)])
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
}

func BenchmarkStamp(b *testing.B) { benchmarkStamp(b, Default(), typicalEvents(b)) }

func BenchmarkStampByLength(b *testing.B) {
	const unit = benchFiller + "Error: connect ECONNREFUSED 127.0.0.1:5432\n"
	for _, size := range []int{1 << 10, 16 << 10, 256 << 10} {
		b.Run(fmt.Sprintf("%dKiB", size>>10), func(b *testing.B) {
			b.SetBytes(int64(size))
			benchmarkStamp(b, Default(), []schema.Event{{Stderr: strings.Repeat(unit, size/len(unit)+1)[:size]}})
		})
	}
}

func BenchmarkStampByRules(b *testing.B) {
	for _, extra := range []int{0, 1000, 10000} {
		var text strings.Builder
		text.WriteString("version: 1\n")
		for i := range extra {
			fmt.Fprintf(&text, "rule: extra.%d\ncode: MCPX_RUNTIME_CRASH\nmatch: (error|failed) ... stage%d is down\n", i, i)
		}
		b.Run(fmt.Sprintf("plus%d", extra), func(b *testing.B) {
			benchmarkStamp(b, classifierOf(b, append(builtinSources(), source{name: "extra", text: text.String()})), typicalEvents(b))
		})
	}
}

func BenchmarkLoad(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		classifierOf(b, builtinSources())
	}
}
