package schema

import (
	"slices"
	"strconv"

	"github.com/mcpx-diag/mcpx/internal/jsontext"
)

// AppendJSON appends the event to dst as one line of JSON. Empty fields are
// left out, but noise has "code":"". The time is in UTC, labels are sorted,
// and invalid UTF-8 becomes U+FFFD.
func (e Event) AppendJSON(dst []byte) []byte {
	w := jsontext.Writer{Buf: slices.Grow(dst, 384+len(e.Message)+len(e.Stderr)+len(e.Cause)+len(e.Evidence)+160*len(e.FixSteps))}
	w.Byte('{')
	w.Integer("v", int64(e.V))
	w.Text("id", e.ID)
	w.Time("time", e.Time)
	w.Text("proxy", e.Proxy)
	w.Text("server", e.Server)
	w.Text("kind", string(e.Kind))
	w.Text("transport", e.Transport)
	w.Text("phase", e.Phase)
	w.Text("message", e.Message)
	w.Text("stderr", e.Stderr)
	if e.ExitCode != nil {
		w.Number("exit_code", int64(*e.ExitCode))
	}
	w.Text("signal", e.Signal)
	w.Text("errno", e.Errno)
	w.Integer("http_status", int64(e.HTTPStatus))
	w.Flag("survived", e.Survived)
	w.Flag("backfill", e.Backfill)
	if e.Code != "" || e.Kind == KindNoise {
		w.Always("code", string(e.Code))
	}
	w.Text("client", e.Client)
	writeLabels(&w, e.Labels)
	if e.Connection != nil {
		w.Key("connection")
		w.Buf = e.Connection.AppendJSON(w.Buf)
	}
	writeVerdict(&w, &e.Verdict)
	w.Byte('}')
	return w.Buf
}

// MarshalJSON writes what AppendJSON does. A struct that embeds Event inherits
// it, and so loses its other fields.
func (e Event) MarshalJSON() ([]byte, error) { return e.AppendJSON(nil), nil }

func writeLabels(w *jsontext.Writer, labels map[string]string) {
	if len(labels) == 0 {
		return
	}
	keys := make([]string, 0, 8)
	for key := range labels {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	w.Key("labels")
	w.Byte('{')
	for _, key := range keys {
		w.Comma()
		w.Buf = jsontext.AppendQuoted(append(jsontext.AppendQuoted(w.Buf, key), ':'), labels[key])
	}
	w.Byte('}')
}

// AppendJSON appends to dst what encoding/json gives for c, without reflection.
func (c *ConnectionDetail) AppendJSON(dst []byte) []byte {
	w := jsontext.Writer{Buf: dst}
	w.Byte('{')
	w.Always("name", c.Name)
	w.Text("description", c.Description)
	w.Flag("is_default", c.IsDefault)
	w.Text("catalog_id", c.CatalogID)
	w.Integer("operation_count", int64(c.OperationCount))
	if h := c.Health; h != nil {
		w.Key("health")
		w.Buf = strconv.AppendBool(append(w.Buf, `{"reachable":`...), h.Reachable)
		w.Integer("last_success_unix", h.LastSuccessUnix)
		w.Text("last_error", h.LastError)
		w.Byte('}')
	}
	return append(w.Buf, '}')
}

func writeVerdict(w *jsontext.Writer, v *Verdict) {
	w.Text("severity", string(v.Severity))
	w.Text("confidence", string(v.Confidence))
	w.Text("cause", v.Cause)
	w.Text("evidence", v.Evidence)
	w.Text("rule", v.Rule)
	jsontext.List(w, "fix_steps", v.FixSteps, (*FixStep).AppendJSON)
	w.Integer("revision", int64(v.Revision))
}

// AppendJSON appends to dst what encoding/json gives for step, without reflection.
func (step *FixStep) AppendJSON(dst []byte) []byte {
	w := jsontext.Writer{Buf: append(dst, '{')}
	w.Always("type", string(step.Type))
	w.Always("label", step.Label)
	w.Text("command", step.Command)
	w.Text("url", step.URL)
	w.Text("fixer_key", step.FixerKey)
	w.Flag("destructive", step.Destructive)
	return append(w.Buf, '}')
}
