package fixer

import (
	"testing"
	"time"
)

func TestPacer(t *testing.T) {
	first := FixRequest{Proxy: "p", ServerID: "a", Code: "MCPX_HTTP_5XX"}
	for name, c := range map[string]struct {
		next    FixRequest
		after   time.Duration
		running bool
		want    time.Duration
	}{
		"same code at once":    {next: first, after: 300 * time.Millisecond, want: 700 * time.Millisecond},
		"same code later":      {next: first, after: time.Second},
		"no code":              {next: FixRequest{Proxy: "p", ServerID: "a"}, want: time.Second},
		"another code":         {next: FixRequest{Proxy: "p", ServerID: "a", Code: "MCPX_HTTP_404"}},
		"another proxy":        {next: FixRequest{Proxy: "q", ServerID: "a", Code: first.Code}, running: true},
		"first is still going": {next: first, after: time.Minute, running: true, want: time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			var p pacer
			start := time.Now()
			if done, _ := p.admit(first, start); !c.running {
				done()
			}
			if _, wait := p.admit(c.next, start.Add(c.after)); wait != c.want {
				t.Errorf("wait = %s, want %s", wait, c.want)
			}
		})
	}
}
