package bridge

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/fixer"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/schema"
)

const testKey = "key" + "-for-the-" + "tests"

type object = map[string]any

// rig is a bridge whose verdicts are kept.
type rig struct {
	*Bridge
	t *testing.T

	mu       sync.Mutex
	emitted  []schema.Event
	verdicts []schema.Event
}

func newRig(t *testing.T, open func(Address) Proxy, url, key string, dir datadir.Dir) *rig {
	t.Helper()
	address, err := ParseAddress(url, key)
	testrig.Must(t, err)
	proxy, r := open(address), &rig{t: t}
	t.Cleanup(proxy.Close)
	r.Bridge, err = New(proxy, Config{Name: "edge", Dir: dir, Sink: r, Interval: time.Millisecond, Note: func(string) {}, Changed: func(e schema.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.verdicts = append(r.verdicts, e)
	}})
	testrig.Must(t, err)
	return r
}

func scratch(t *testing.T) datadir.Dir { return datadir.Dir(t.TempDir()) }

func (r *rig) Emit(e schema.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.emitted = append(r.emitted, e)
}

func (r *rig) Flush(context.Context) error { return nil }

// news lists the changes since the last call, as "server code" or "server kind".
func (r *rig) news() (lines []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.verdicts {
		what := string(e.Kind)
		if e.Kind == schema.KindFailure {
			what = strings.TrimPrefix(string(e.Code), "MCPX_")
		}
		lines = append(lines, e.Server+" "+what)
	}
	r.verdicts = nil
	slices.Sort(lines)
	return lines
}

// pollGives polls once, and compares the news.
func (r *rig) pollGives(want ...string) {
	r.t.Helper()
	testrig.Must(r.t, r.Once(r.t.Context()))
	if got := r.news(); !slices.Equal(got, want) {
		r.t.Fatalf("got %q, want %q", got, want)
	}
}

// fix runs a remedy, and expects its outcome and a part of its text.
func (r *rig) fix(key, server, mode, outcome, text string) {
	r.t.Helper()
	result, err := r.Host().Fixers[key](r.t.Context(), fixer.FixRequest{ServerID: server, Mode: mode})
	if err != nil || result.Outcome != outcome || !strings.Contains(fmt.Sprint(result.Preview, result.FailureMsg), text) {
		r.t.Fatalf("%s of %s: got %+v, %v; want %s with %q", key, server, result, err, outcome, text)
	}
}
