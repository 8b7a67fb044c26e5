package main

import "cmp"

func init() {
	register(report{use: "events", short: "List events, the newest first", limit: historyLimit, print: printEvents})
}

func printEvents(r *request) error {
	events, cut, err := fetch(r, r.reader.Events)
	if err != nil {
		return err
	}
	l := listing{what: "events", json: events, cut: cut, table: []string{"time", "proxy", "server", "notes", "kind", "code", "message"}}
	l.Header = []string{"time", "proxy", "server", "notes", "kind", "code", "message", "cause", "evidence", "severity", "confidence", "transport", "phase", "id"}
	l.Optional, l.Below = []string{"message", "proxy"}, []string{"message"}
	for i := range events {
		e := &events[i]
		l.Add(r.when(e.Time), e.Proxy, e.Server, notes(e.Flags, wordIf(e.Survived, "survived")), string(e.Kind), string(e.Code),
			r.brief(cmp.Or(e.Message, e.Evidence)), e.Cause, e.Evidence, string(e.Severity), string(e.Confidence), e.Transport, e.Phase, e.ID)
	}
	return r.print(l)
}
