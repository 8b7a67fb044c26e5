package view

import (
	"encoding/json"
	"errors"

	"github.com/mcpx-diag/mcpx/internal/jsontext"
	"github.com/mcpx-diag/mcpx/schema"
)

// AppendServer appends the JSON that encoding/json gives for s, in a fifth of
// the time. A test holds the two together.
func AppendServer(dst []byte, s *Server) ([]byte, error) {
	w := jsontext.Writer{Buf: append(dst, '{')}
	w.Always("proxy", s.Proxy)
	w.Always("server", s.Server)
	w.Always("status", string(s.Status))
	w.Always("code", string(s.Code))
	w.Always("cause", s.Cause)
	w.Time("since", s.Since)
	w.Number("failures", s.Failures)
	w.Time("last_success", s.LastSuccess)
	w.Text("last_error", s.LastError)
	if d := s.Diagnostic; d != nil {
		w.Key("diagnostic")
		w.Byte('{')
		w.Always("code", string(d.Code))
		w.Always("severity", string(d.Severity))
		w.Text("cause", d.Cause)
		w.Text("cause_type", d.CauseType)
		w.Always("server_id", d.ServerID)
		w.Time("detected_at", d.DetectedAt)
		w.Byte('}')
	}
	w.Text("confidence", string(s.Confidence))
	w.Text("evidence", s.Evidence)
	jsontext.List(&w, "fix_steps", s.FixSteps, (*schema.FixStep).AppendJSON)
	w.Text("transport", s.Transport)
	w.Text("client", s.Client)
	if s.Connection != nil {
		w.Key("connection")
		w.Buf = s.Connection.AppendJSON(w.Buf)
	}
	w.Flag("stale", s.Stale)
	w.Flag("flapping", s.Flapping)
	err := errors.Join(writeRare(&w, "mute", s.Mute), writeRare(&w, "healing", s.Healing))
	return append(w.Buf, '}'), err
}

func writeRare[T any](w *jsontext.Writer, key string, value *T) error {
	if value == nil {
		return nil
	}
	encoded, err := json.Marshal(value)
	w.Key(key)
	w.Buf = append(w.Buf, encoded...)
	return err
}
