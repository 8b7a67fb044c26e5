// Package pasted reads input that is either events or the plain text of one
// failure, and tells which. Error text often is JSON too: a JSON-RPC error, the
// body of a 401, a validator's list of issues.
package pasted

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/mcpx-diag/mcpx/internal/eventfile"
	"github.com/mcpx-diag/mcpx/internal/textfile"
)

const (
	// MaxTextBytes bounds plain text, which is held in memory as a whole.
	MaxTextBytes = 16 << 20
	// sampleRecords is how many records decide, if the first is no event.
	sampleRecords = 20
)

// ErrTooLong refuses plain text of more than MaxTextBytes.
var ErrTooLong = errors.New("the text is over 16 MiB; pass only the end of the log, as with 'tail -n 200'")

// Read gives a reader of events, or else the text. If the first record is an
// event it waits for no more input, so a live stream can be followed.
func Read(source io.Reader) (events *eventfile.Reader, text string, err error) {
	var seen bytes.Buffer
	isEvents, err := holdsEvents(io.TeeReader(io.LimitReader(source, MaxTextBytes), &seen))
	if err != nil {
		return nil, "", err
	}
	whole := io.MultiReader(&seen, source)
	if isEvents {
		return eventfile.NewReader(whole), "", nil
	}
	content, err := io.ReadAll(io.LimitReader(textfile.Reader(whole), MaxTextBytes+1))
	if err == nil && len(content) > MaxTextBytes {
		err = ErrTooLong
	}
	// Beside line feeds a carriage return is evidence, as in a shebang; alone it ends lines.
	if bytes.IndexByte(content, '\n') < 0 && bytes.Count(content, []byte("\r")) > 1 {
		content = bytes.ReplaceAll(content, []byte("\r"), []byte("\n"))
	}
	return nil, string(bytes.TrimSpace(content)), err
}

// holdsEvents is true if the first record is an event, or most of the first few are.
func holdsEvents(source io.Reader) (bool, error) {
	reader := eventfile.NewReader(source)
	records, events, named := 0, 0, false
	for ; records < sampleRecords; records++ {
		record, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return false, err
		}
		if !meantAsEvent(record) {
			continue
		}
		if records == 0 {
			return true, nil
		}
		if events++; record.Event.Server != "" || record.Event.Transport != "" {
			named = true
		}
	}
	// A line of text and the JSON body of a reply are one failure.
	return 2*events > records || named && 2*events == records, nil
}

var (
	// ownFields are those that only an event has, and foreignFields those of replies and log lines.
	ownFields     = []string{"server", "proxy", "transport", "stderr", "exit_code", "http_status", "signal", "kind", "phase", "survived"}
	foreignFields = []string{"jsonrpc", "error", "level", "path", "status", "statusCode", "detail"}
)

func meantAsEvent(record eventfile.Record) bool {
	var fields map[string]json.RawMessage
	if json.Unmarshal(record.Data, &fields) != nil || fields == nil {
		// A broken event still starts like one.
		start := bytes.TrimLeft(record.Data, "{ \t\n")
		starts := func(name string) bool { return bytes.HasPrefix(start, []byte(`"`+name+`"`)) }
		return bytes.HasPrefix(record.Data, []byte("{")) && (starts("message") || slices.ContainsFunc(ownFields, starts))
	}
	has := func(name string) bool { return fields[name] != nil }
	switch {
	case slices.ContainsFunc(ownFields, has):
		return true
	case record.Err != nil || slices.ContainsFunc(foreignFields, has) || has("code") && fields["code"][0] != '"':
		return false
	}
	return len(fields) == 0 || has("message") || has("errno") || record.Event.Code != ""
}
