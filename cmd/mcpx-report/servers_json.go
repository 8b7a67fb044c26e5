package main

import (
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// encodeServer gives what encoding/json does, which for a whole fleet would
// take longer than all the rest. A test holds the two together.
func encodeServer(o *render.Object, s *view.Server) {
	o.Open("", '{')
	o.Text("proxy", s.Proxy)
	o.Text("server", s.Server)
	o.Text("status", string(s.Status))
	o.Text("code", string(s.Code))
	o.Text("cause", s.Cause)
	o.Time("since", s.Since)
	o.Number("failures", s.Failures)
	o.Time("last_success", s.LastSuccess)
	o.Optional("last_error", s.LastError)
	if s.Diagnostic != nil {
		encodeDiagnostic(o, s.Diagnostic)
	}
	o.Optional("confidence", string(s.Confidence))
	o.Optional("evidence", s.Evidence)
	if len(s.FixSteps) > 0 {
		encodeSteps(o, s.FixSteps)
	}
	o.Optional("transport", s.Transport)
	o.Optional("client", s.Client)
	if s.Connection != nil {
		encodeConnection(o, s.Connection)
	}
	o.Flag("stale", s.Stale)
	o.Flag("flapping", s.Flapping)
	if s.Mute != nil {
		o.Any("mute", s.Mute)
	}
	if s.Healing != nil {
		o.Any("healing", s.Healing)
	}
	o.Close('}')
}

func encodeDiagnostic(o *render.Object, d *schema.DiagnosticError) {
	o.Open("diagnostic", '{')
	o.Text("code", string(d.Code))
	o.Text("severity", string(d.Severity))
	o.Optional("cause", d.Cause)
	o.Optional("cause_type", d.CauseType)
	o.Text("server_id", d.ServerID)
	o.Time("detected_at", d.DetectedAt)
	o.Close('}')
}

func encodeSteps(o *render.Object, steps []schema.FixStep) {
	o.Open("fix_steps", '[')
	for i := range steps {
		step := &steps[i]
		o.Open("", '{')
		o.Text("type", string(step.Type))
		o.Text("label", step.Label)
		o.Optional("command", step.Command)
		o.Optional("url", step.URL)
		o.Optional("fixer_key", step.FixerKey)
		o.Flag("destructive", step.Destructive)
		o.Close('}')
	}
	o.Close(']')
}

func encodeConnection(o *render.Object, c *schema.ConnectionDetail) {
	o.Open("connection", '{')
	o.Text("name", c.Name)
	o.Optional("description", c.Description)
	o.Flag("is_default", c.IsDefault)
	o.Optional("catalog_id", c.CatalogID)
	if c.OperationCount != 0 {
		o.Number("operation_count", int64(c.OperationCount))
	}
	if c.Health != nil {
		o.Any("health", c.Health)
	}
	o.Close('}')
}
