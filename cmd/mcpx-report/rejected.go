package main

import "errors"

func init() {
	register(report{use: "rejected", short: "List input that could not be read as an event", limit: historyLimit, print: printRejected})
}

const rejectedInputs = "rejected inputs"

func printRejected(r *request) error {
	if f := r.filter; f.Server != "" || f.Code != "" || f.Status != "" || f.Search != "" {
		return errors.New("rejected input has no server, code or status; filter it with --proxy, --since and --limit")
	}
	rejected, cut, err := fetch(r, r.reader.Rejected)
	if err != nil {
		return err
	}
	l := listing{what: rejectedInputs, json: rejected, cut: cut}
	l.Header = []string{"time", "proxy", "reason", "start", "id"}
	l.table = l.Header[:len(l.Header)-1]
	for _, row := range rejected {
		l.Add(r.when(row.Time), row.Proxy, row.Reason, r.brief(row.Start), row.ID)
	}
	return r.print(l)
}
