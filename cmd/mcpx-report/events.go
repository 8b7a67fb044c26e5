package main

import (
	"cmp"
	"encoding/json"

	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

func init() {
	register(report{use: "events", short: "List events, the newest first", limit: historyLimit, print: printEvents})
}

type flaggedEvent struct {
	event *schema.Event
	flags
}

// MarshalJSON joins the two objects. Embedded, the event's own method would leave the flags out.
func (e flaggedEvent) MarshalJSON() ([]byte, error) {
	object := e.event.AppendJSON(nil)
	if e.flags == (flags{}) {
		return object, nil
	}
	more, err := json.Marshal(e.flags)
	return append(append(object[:len(object)-1], ','), more[1:]...), err
}

func printEvents(r *request) error {
	events, cut, err := fetch(r, r.reader.Events)
	if err != nil {
		return err
	}
	flagged, err := r.flagged()
	if err != nil {
		return err
	}
	rows := make([]flaggedEvent, len(events))
	l := listing{what: "events", json: rows, cut: cut, table: []string{"time", "proxy", "server", "notes", "kind", "code", "message"}}
	l.Header = []string{"time", "proxy", "server", "notes", "kind", "code", "message", "cause", "evidence", "severity", "confidence", "transport", "phase", "id"}
	l.Optional, l.Below = []string{"message", "proxy"}, []string{"message"}
	for i := range events {
		e := &events[i]
		rows[i] = flaggedEvent{e, flagged[view.Name{Proxy: e.Proxy, Server: e.Server}]}
		l.Add(r.when(e.Time), e.Proxy, e.Server, rows[i].notes(wordIf(e.Survived, "survived")), string(e.Kind), string(e.Code),
			r.brief(cmp.Or(e.Message, e.Evidence)), e.Cause, e.Evidence, string(e.Severity), string(e.Confidence), e.Transport, e.Phase, e.ID)
	}
	return r.print(l)
}
