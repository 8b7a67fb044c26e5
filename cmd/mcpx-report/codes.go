package main

func init() {
	register(report{
		use: "codes", short: "Count failures by code, the most frequent first", print: printCodes,
		variants: []variant{{"unknown", "group the unclassified failures by their shape", printShapes}},
	})
}

func printCodes(r *request) error {
	codes, cut, err := fetch(r, r.reader.Codes)
	if err != nil {
		return err
	}
	l := listing{what: "failures", json: codes, cut: cut}
	l.Header, l.Optional = []string{"code", "severity", "count", "servers", "last_seen"}, []string{"severity", "last_seen"}
	for _, c := range codes {
		l.Add(string(c.Code), string(c.Severity), number(c.Count), number(c.Servers), r.ago(c.LastSeen))
	}
	return r.print(l)
}

func printShapes(r *request) error {
	if !r.limitGiven {
		r.filter.Limit = historyLimit
	}
	shapes, cut, err := fetch(r, r.reader.UnknownShapes)
	if err != nil {
		return err
	}
	l := listing{what: "shapes of unclassified failures", json: shapes, cut: cut}
	l.Header, l.Optional = []string{"count", "servers", "last_seen", "shape", "example"}, []string{"last_seen", "example"}
	for _, s := range shapes {
		l.Add(number(s.Count), number(s.Servers), r.ago(s.LastSeen), s.Shape, r.brief(s.Example))
	}
	return r.print(l)
}
