package probe

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/schema"
)

// Failure is the error of Connect and of a Session's methods.
type Failure struct {
	Result

	rpc      *rpcError
	timedOut bool
	// header and url are those of an HTTP response that was refused.
	header http.Header
	url    *url.URL
}

func (f *Failure) Error() string { return f.Event.Message }

// EventOf is the raw event for an error of this package.
func EventOf(err error) schema.Event {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure.Event
	}
	return schema.Event{Kind: schema.KindFailure, Message: err.Error()}
}

// failf reports facts, and leaves the code to the classifier.
func failf(format string, args ...any) *Failure {
	return &Failure{Result: Result{Event: schema.Event{Kind: schema.KindFailure, Message: fmt.Sprintf(format, args...)}}}
}

// pinf reports what the probe has established itself.
func pinf(code schema.Code, format string, args ...any) *Failure {
	failure := failf(format, args...)
	failure.Event.Code = code
	return failure
}

// seal completes a failure before it leaves the package.
func (t Target) seal(f *Failure, phase string) *Failure {
	f.Event.Transport = t.EventTransport()
	f.Event.Phase = cmp.Or(f.Event.Phase, phase)
	f.Event.Message = Scrub(f.Event.Message, t.Secrets)
	f.Event.Stderr = Scrub(f.Event.Stderr, t.Secrets)
	return f
}

// shortestSecret keeps values such as "1" and "true" from shredding a server's output.
const shortestSecret = 6

// Scrub removes the secrets from text, also where they are escaped for a URL or JSON.
func Scrub(text string, secrets []string) string {
	if text == "" {
		return ""
	}
	var forms []string
	for _, secret := range secrets {
		parts := strings.Split(secret, "\n")
		if scheme, token, ok := strings.Cut(secret, " "); ok && slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
			parts = append(parts, token)
		}
		for _, part := range parts {
			if part = strings.TrimSpace(part); len(part) >= shortestSecret {
				quoted, _ := json.Marshal(part)
				forms = append(forms, part, url.QueryEscape(part), string(quoted[1:len(quoted)-1]))
			}
		}
	}
	// Longest first, so that one secret inside another leaves no remainder.
	slices.SortFunc(forms, func(a, b string) int { return len(b) - len(a) })
	for _, form := range forms {
		text = strings.ReplaceAll(text, form, "[REDACTED]")
	}
	return text
}

// excerpt is the start of a server's text on one line. Secrets go before the
// cut, which could leave half of one.
func (t Target) excerpt(text []byte) string {
	const looked, kept = 16 << 10, 300
	if isBinary(text) {
		return "binary data"
	}
	scrubbed := schema.Redact(Scrub(string(text[:min(len(text), looked)]), t.Secrets))
	line := []rune(strings.Join(strings.Fields(scrubbed), " "))
	if len(line) > kept {
		return string(line[:kept]) + "…"
	}
	return string(line)
}

// isBinary goes by control characters, which text lacks in any 8-bit encoding.
func isBinary(data []byte) bool {
	const looked, stray = 4 << 10, 3
	controls := 0
	for _, b := range data[:min(len(data), looked)] {
		if b < '\a' || b > '\r' && b < '\x1b' {
			controls++
		}
	}
	return controls > stray
}
