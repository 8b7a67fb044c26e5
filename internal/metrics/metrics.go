// Package metrics shows the projection and the pipeline's health to Prometheus.
//
// No label holds a name that a publisher chose, so the number of series does
// not grow with the fleet.
package metrics

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/buildinfo"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// sourceTimeout lets a scrape answer within Prometheus's default of 10 s when both sources hang.
const sourceTimeout = 4 * time.Second

type metric struct {
	*prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc("mcpx_"+name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc("mcpx_"+name, help, labels, nil), prometheus.CounterValue}
}

var (
	servers  = gauge("servers", "Servers by status.", "status")
	stale    = gauge("stale_servers", "Servers whose proxy's heartbeats have stopped, so that their status may be out of date.")
	events   = counter("events_total", "Failure events by code.", "code")
	rejected = counter("rejected_total", "Inputs that could not be read as events.")
	fixes    = counter("fixes_total", "Executed fixes by outcome.", "outcome")

	proxies      = gauge("proxies", "Proxies by the state of their heartbeats.", "state")
	spoolDropped = gauge("spool_dropped_events", "Events that emitters have dropped since they started, by their latest heartbeats.")
	spoolBytes   = gauge("spool_bytes", "Size of the spools: in this data folder, and as the proxies' latest heartbeats tell.", "place")

	lag           = gauge("stage_lag_messages", "Messages that a stage has yet to handle.", "stage")
	logBytes      = gauge("log_bytes", "Size of each stream of the log.", "stream")
	logMessages   = gauge("log_messages", "Messages in each stream of the log.", "stream")
	databaseBytes = gauge("database_bytes", "Size of the SQLite projection.")
	problems      = gauge("pipeline_problems", "Problems that mcpx status lists.")
	up            = gauge("component_up", "Whether the log and the database answered this scrape.", "component")
	build         = gauge("build_info", "Always 1; the label has the version.", "version")
)

// Handler measures at each scrape, so a restart resets no counter.
func Handler(reader view.Reader, health func(context.Context) (view.Health, error)) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collector{reader, health},
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8, DisableCompression: true})
}

type collector struct {
	reader view.Reader
	health func(context.Context) (view.Health, error)
}

// Describe sends nothing, which leaves the checks to each scrape.
func (collector) Describe(chan<- *prometheus.Desc) {}

// Collect leaves out what it cannot measure: a zero would pass for good news.
func (c collector) Collect(out chan<- prometheus.Metric) {
	s := samples(out)
	s.add(build, 1, buildinfo.Version())
	for component, measure := range map[string]func(context.Context, samples) error{"database": c.projection, "log": c.pipeline} {
		ctx, cancel := context.WithTimeout(context.Background(), sourceTimeout)
		if measure(ctx, s) == nil {
			s.add(up, 1, component)
		} else {
			s.add(up, 0, component)
		}
		cancel()
	}
}

type samples chan<- prometheus.Metric

func (s samples) add(m metric, value int64, labels ...string) {
	s <- prometheus.MustNewConstMetric(m.Desc, m.kind, float64(value), labels...)
}

// projection gives every series from the start, so that increase() sees a first failure.
func (c collector) projection(ctx context.Context, s samples) error {
	totals, err := c.reader.Totals(ctx)
	if err != nil {
		return err
	}
	for _, status := range view.Statuses {
		s.add(servers, totals.Servers[status], string(status))
	}
	s.add(stale, totals.Stale)
	for _, entry := range schema.All() {
		s.add(events, totals.Failures[entry.Code], string(entry.Code))
	}
	var unlisted int64
	for code, count := range totals.Failures {
		if !schema.Has(code) {
			unlisted += count
		}
	}
	s.add(events, unlisted, "other")
	for _, outcome := range []string{fixer.OutcomeSuccess, fixer.OutcomeFailed, fixer.OutcomeBlocked} {
		s.add(fixes, totals.Fixes[outcome], outcome)
	}
	s.add(rejected, totals.Rejected)
	return c.heartbeats(ctx, s)
}

func (c collector) heartbeats(ctx context.Context, s samples) error {
	beats, err := c.reader.Proxies(ctx)
	if err != nil {
		return err
	}
	states := map[string]int64{}
	var dropped, spooled int64
	for _, beat := range beats {
		states[beat.State]++
		dropped += int64(beat.Dropped)
		spooled += beat.SpoolBytes
	}
	for _, state := range []string{"connected", "stale", "ended"} {
		s.add(proxies, states[state], state)
	}
	s.add(spoolDropped, dropped)
	s.add(spoolBytes, spooled, "proxies")
	return nil
}

func (c collector) pipeline(ctx context.Context, s samples) error {
	health, err := c.health(ctx)
	s.add(databaseBytes, health.DatabaseBytes)
	s.add(spoolBytes, health.SpoolBytes, "local")
	if err != nil {
		return err
	}
	for stage, messages := range health.Lag {
		s.add(lag, int64(messages), stage)
	}
	for _, stream := range health.Streams {
		s.add(logBytes, int64(stream.Bytes), stream.Name)
		s.add(logMessages, int64(stream.Messages), stream.Name)
	}
	s.add(problems, int64(len(health.Problems)))
	return nil
}
