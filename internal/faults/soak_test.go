//go:build linux

package faults

import (
	"flag"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/storm"
)

var soakFor = flag.Duration("soak", time.Minute, "how long BenchmarkSoak lasts")

// BenchmarkSoak holds a steady load at the retention limit. It prints memory,
// disk and goroutines for each twelfth of the run, and fails if the last
// quarter is over a fifth above the second.
func BenchmarkSoak(b *testing.B) {
	const perSecond, parts = 300, 12
	home := testrig.NewHome(b)
	service := home.Serve("--retention-size", "48MiB")
	log, events := testrig.Dial(b, service.NATSURL), storm.New(1, 1000, 0.1)
	gauges := []struct {
		name    string
		measure func() float64
		samples [parts][]float64
	}{
		{name: "resident MB", measure: func() float64 { return metric(b, service, "process_resident_memory_bytes") / 1e6 }},
		{name: "disk MB", measure: func() float64 { return float64(testrig.DiskUse(string(home.Data))) / 1e6 }},
		{name: "goroutines", measure: func() float64 { return metric(b, service, "go_goroutines") }},
	}
	tick, sent := time.NewTicker(time.Second/20), 0
	defer tick.Stop()
	for started, n := time.Now(), 0; time.Since(started) < *soakFor; n++ {
		part := min(int(time.Since(started)*parts / *soakFor), parts-1)
		testrig.Must(b, log.PublishEvents(b.Context(), events.Events(perSecond/20)))
		sent += perSecond / 20
		for i := 0; n%40 == 0 && i < len(gauges); i++ {
			gauges[i].samples[part] = append(gauges[i].samples[part], gauges[i].measure())
		}
		<-tick.C
	}
	b.Logf("%d events", sent)
	for _, gauge := range gauges {
		var medians []float64
		for _, samples := range gauge.samples {
			slices.Sort(samples)
			medians = append(medians, samples[len(samples)/2])
		}
		b.Logf("%-12s %.0f", gauge.name, medians)
		if early, late := slices.Max(medians[3:6]), slices.Max(medians[9:]); *soakFor >= 20*time.Minute && late > early*1.2 {
			b.Errorf("%s grew from %.0f to %.0f", gauge.name, early, late)
		}
	}
	b.Logf("the service said:\n%s", regexp.MustCompile(`token=\S+`).ReplaceAllString(service.Stop().Want(0).Stderr, ""))
}

func metric(t testing.TB, service *testrig.Service, name string) float64 {
	status, body := service.Request(http.MethodGet, "/metrics", "")
	found := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindStringSubmatch(body)
	if found == nil {
		t.Fatalf("no %s in the answer %d", name, status)
	}
	value, err := strconv.ParseFloat(found[1], 64)
	testrig.Must(t, err)
	return value
}
