// Package render prints results as tables, JSON or CSV, and keeps text from
// servers and users harmless in each.
package render

import "errors"

// Format is the value of the -o flag.
type Format string

// The formats.
const (
	Table Format = "table"
	JSON  Format = "json"
	CSV   Format = "csv"
)

func (f *Format) String() string { return string(*f) }

// Type names the flag's value in help.
func (f *Format) Type() string { return "format" }

// Set takes the flag's value.
func (f *Format) Set(value string) error {
	if format := Format(value); format == Table || format == JSON || format == CSV {
		*f = format
		return nil
	}
	return errors.New("use table, json or csv")
}
