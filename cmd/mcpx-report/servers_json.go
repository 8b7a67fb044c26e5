package main

import (
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/view"
)

// serverFields follows the JSON tags of view.Server, and a test holds it to them.
func serverFields(o *render.Object, s *view.Server) {
	o.Text("proxy", s.Proxy)
	o.Text("server", s.Server)
	o.Text("status", string(s.Status))
	o.Text("code", string(s.Code))
	o.Text("cause", s.Cause)
	if !s.Since.IsZero() {
		o.Time("since", s.Since)
	}
	o.Number("failures", s.Failures)
	if !s.LastSuccess.IsZero() {
		o.Time("last_success", s.LastSuccess)
	}
	o.TextIfAny("last_error", s.LastError)
	if d := s.Diagnostic; d != nil {
		o.Nested("diagnostic", func() {
			o.Text("code", string(d.Code))
			o.Text("severity", string(d.Severity))
			o.TextIfAny("cause", d.Cause)
			o.TextIfAny("cause_type", d.CauseType)
			o.Text("server_id", d.ServerID)
			o.Time("detected_at", d.DetectedAt)
		})
	}
	o.TextIfAny("confidence", string(s.Confidence))
	o.TextIfAny("evidence", s.Evidence)
	o.List("fix_steps", len(s.FixSteps), func(i int) {
		step := &s.FixSteps[i]
		o.Text("type", string(step.Type))
		o.Text("label", step.Label)
		o.TextIfAny("command", step.Command)
		o.TextIfAny("url", step.URL)
		o.TextIfAny("fixer_key", step.FixerKey)
		o.Flag("destructive", step.Destructive)
	})
	o.TextIfAny("transport", s.Transport)
	o.TextIfAny("client", s.Client)
	if s.Connection != nil {
		o.Any("connection", s.Connection)
	}
	o.Flag("stale", s.Stale)
	o.Flag("flapping", s.Flapping)
	if s.Mute != nil {
		o.Any("mute", s.Mute)
	}
	if s.Healing != nil {
		o.Any("healing", s.Healing)
	}
}
