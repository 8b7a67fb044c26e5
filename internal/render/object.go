package render

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"time"
)

// Object appends JSON without reflection, for a row that is printed by the ten
// thousand. Keys are not escaped. All but Text and Number leave out a zero value.
type Object struct {
	JSON []byte
	Err  error
}

// Open starts an object or a list: a member, or with no key an item.
func (o *Object) Open(key string, bracket byte) { o.JSON = append(o.start(key), bracket) }

// Close ends what Open started.
func (o *Object) Close(bracket byte) { o.JSON = append(o.JSON, bracket) }

func (o *Object) start(key string) []byte {
	out := o.JSON
	if n := len(out); n > 0 && out[n-1] != '{' && out[n-1] != '[' {
		out = append(out, ',')
	}
	if key == "" {
		return out
	}
	return append(append(append(out, '"'), key...), '"', ':')
}

// Text appends a string.
func (o *Object) Text(key, value string) {
	if isPrintableASCII(value) && strings.IndexByte(value, '"') < 0 && strings.IndexByte(value, '\\') < 0 {
		o.JSON = append(append(append(o.start(key), '"'), value...), '"')
	} else {
		o.Any(key, value)
	}
}

// Optional appends a string.
func (o *Object) Optional(key, value string) {
	if value != "" {
		o.Text(key, value)
	}
}

// Number appends a number.
func (o *Object) Number(key string, value int64) { o.JSON = strconv.AppendInt(o.start(key), value, 10) }

// Flag appends true.
func (o *Object) Flag(key string, value bool) {
	if value {
		o.JSON = append(o.start(key), "true"...)
	}
}

// Time appends a time.
func (o *Object) Time(key string, value time.Time) {
	if !value.IsZero() {
		o.JSON = append(value.AppendFormat(append(o.start(key), '"'), time.RFC3339Nano), '"')
	}
}

// Any leaves a value to encoding/json.
func (o *Object) Any(key string, value any) {
	out := bytes.NewBuffer(o.start(key))
	o.Err = errors.Join(o.Err, newEncoder(out, "").Encode(value))
	o.JSON = bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}
