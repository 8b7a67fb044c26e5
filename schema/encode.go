package schema

import (
	"slices"
	"strconv"
	"time"
	"unicode/utf8"
)

// AppendJSON appends the event to dst as one line of JSON. Empty fields are
// left out, but noise has "code":"". The time is in UTC, labels are sorted,
// and invalid UTF-8 becomes U+FFFD.
func (e Event) AppendJSON(dst []byte) []byte {
	w := jsonWriter{slices.Grow(dst, 384+len(e.Message)+len(e.Stderr)+len(e.Cause)+len(e.Evidence)+160*len(e.FixSteps))}
	w.byte('{')
	w.integer("v", int64(e.V))
	w.text("id", e.ID)
	if !e.Time.IsZero() {
		w.key("time")
		w.buf = append(e.Time.UTC().AppendFormat(append(w.buf, '"'), time.RFC3339Nano), '"')
	}
	w.text("proxy", e.Proxy)
	w.text("server", e.Server)
	w.text("kind", string(e.Kind))
	w.text("transport", e.Transport)
	w.text("phase", e.Phase)
	w.text("message", e.Message)
	w.text("stderr", e.Stderr)
	if e.ExitCode != nil {
		w.key("exit_code")
		w.buf = strconv.AppendInt(w.buf, int64(*e.ExitCode), 10)
	}
	w.text("signal", e.Signal)
	w.text("errno", e.Errno)
	w.integer("http_status", int64(e.HTTPStatus))
	w.flag("survived", e.Survived)
	w.flag("backfill", e.Backfill)
	if e.Code != "" || e.Kind == KindNoise {
		w.always("code", string(e.Code))
	}
	w.text("client", e.Client)
	w.labels(e.Labels)
	w.connection(e.Connection)
	w.verdict(&e.Verdict)
	w.byte('}')
	return w.buf
}

// MarshalJSON writes what AppendJSON does. A struct that embeds Event inherits
// it, and so loses its other fields.
func (e Event) MarshalJSON() ([]byte, error) { return e.AppendJSON(nil), nil }

// jsonWriter appends members to JSON objects. text, integer and flag leave out a zero value.
type jsonWriter struct{ buf []byte }

func (w *jsonWriter) byte(c byte) { w.buf = append(w.buf, c) }

func (w *jsonWriter) comma() {
	if last := w.buf[len(w.buf)-1]; last != '{' && last != '[' {
		w.byte(',')
	}
}

func (w *jsonWriter) key(key string) {
	w.comma()
	w.buf = append(append(append(w.buf, '"'), key...), '"', ':')
}

func (w *jsonWriter) always(key, value string) {
	w.key(key)
	w.buf = appendQuoted(w.buf, value)
}

func (w *jsonWriter) text(key, value string) {
	if value != "" {
		w.always(key, value)
	}
}

func (w *jsonWriter) integer(key string, value int64) {
	if value != 0 {
		w.key(key)
		w.buf = strconv.AppendInt(w.buf, value, 10)
	}
}

func (w *jsonWriter) flag(key string, value bool) {
	if value {
		w.key(key)
		w.buf = append(w.buf, "true"...)
	}
}

func (w *jsonWriter) labels(labels map[string]string) {
	if len(labels) == 0 {
		return
	}
	keys := make([]string, 0, 8)
	for key := range labels {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	w.key("labels")
	w.byte('{')
	for _, key := range keys {
		w.comma()
		w.buf = appendQuoted(append(appendQuoted(w.buf, key), ':'), labels[key])
	}
	w.byte('}')
}

func (w *jsonWriter) connection(c *ConnectionDetail) {
	if c == nil {
		return
	}
	w.key("connection")
	w.byte('{')
	w.always("name", c.Name)
	w.text("description", c.Description)
	w.flag("is_default", c.IsDefault)
	w.text("catalog_id", c.CatalogID)
	w.integer("operation_count", int64(c.OperationCount))
	if h := c.Health; h != nil {
		w.key("health")
		w.buf = strconv.AppendBool(append(w.buf, `{"reachable":`...), h.Reachable)
		w.integer("last_success_unix", h.LastSuccessUnix)
		w.text("last_error", h.LastError)
		w.byte('}')
	}
	w.byte('}')
}

func (w *jsonWriter) verdict(v *Verdict) {
	w.text("severity", string(v.Severity))
	w.text("confidence", string(v.Confidence))
	w.text("cause", v.Cause)
	w.text("evidence", v.Evidence)
	w.text("rule", v.Rule)
	if len(v.FixSteps) > 0 {
		w.key("fix_steps")
		w.byte('[')
		for _, step := range v.FixSteps {
			w.comma()
			w.byte('{')
			w.always("type", string(step.Type))
			w.always("label", step.Label)
			w.text("command", step.Command)
			w.text("url", step.URL)
			w.text("fixer_key", step.FixerKey)
			w.flag("destructive", step.Destructive)
			w.byte('}')
		}
		w.byte(']')
	}
	w.integer("revision", int64(v.Revision))
}

func appendQuoted(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	if !utf8.ValidString(s) {
		s = repairUTF8(s)
	}
	dst = append(dst, '"')
	for {
		plain := plainLength(s)
		dst = append(dst, s[:plain]...)
		if plain == len(s) {
			return append(dst, '"')
		}
		switch c := s[plain]; c {
		case '"', '\\':
			dst = append(dst, '\\', c)
		case '\n':
			dst = append(dst, `\n`...)
		case '\r':
			dst = append(dst, `\r`...)
		case '\t':
			dst = append(dst, `\t`...)
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
		s = s[plain+1:]
	}
}

// repairUTF8 puts U+FFFD for each invalid byte, as encoding/json does.
func repairUTF8(s string) string { return string([]rune(s)) }
