package render

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"
	"time"
)

// Object takes the fields of a JSON object, and encodes them as encoding/json
// does but without reflection. Keys need no escapes.
type Object struct {
	encoded []byte
	err     error
}

func (o *Object) key(key string) {
	o.comma()
	o.encoded = append(append(append(o.encoded, '"'), key...), '"', ':')
}

func (o *Object) comma() {
	if last := o.encoded[len(o.encoded)-1]; last != '{' && last != '[' {
		o.encoded = append(o.encoded, ',')
	}
}

// Any adds a field by reflection, for what is rare or small.
func (o *Object) Any(key string, value any) {
	o.key(key)
	buffer := bytes.NewBuffer(o.encoded)
	o.err = cmp.Or(o.err, encodeInline(buffer, value))
	o.encoded = buffer.Bytes()
}

// Text adds a string.
func (o *Object) Text(key, text string) {
	if !isPrintableASCII(text) || strings.IndexByte(text, '"') >= 0 || strings.IndexByte(text, '\\') >= 0 {
		o.Any(key, text)
		return
	}
	o.key(key)
	o.encoded = append(append(append(o.encoded, '"'), text...), '"')
}

// TextIfAny adds a string unless it is empty.
func (o *Object) TextIfAny(key, text string) {
	if text != "" {
		o.Text(key, text)
	}
}

// Number adds an integer.
func (o *Object) Number(key string, n int64) {
	o.key(key)
	o.encoded = strconv.AppendInt(o.encoded, n, 10)
}

// Flag adds true, or nothing.
func (o *Object) Flag(key string, set bool) {
	if set {
		o.key(key)
		o.encoded = append(o.encoded, "true"...)
	}
}

// Time adds a time.
func (o *Object) Time(key string, t time.Time) {
	o.key(key)
	o.encoded = append(t.AppendFormat(append(o.encoded, '"'), time.RFC3339Nano), '"')
}

// Nested adds an object, which holds what fields adds.
func (o *Object) Nested(key string, fields func()) {
	o.key(key)
	o.encoded = append(o.encoded, '{')
	fields()
	o.encoded = append(o.encoded, '}')
}

// List adds an array of objects, unless there are none.
func (o *Object) List(key string, count int, fields func(i int)) {
	if count == 0 {
		return
	}
	o.key(key)
	o.encoded = append(o.encoded, '[')
	for i := range count {
		o.comma()
		o.encoded = append(o.encoded, '{')
		fields(i)
		o.encoded = append(o.encoded, '}')
	}
	o.encoded = append(o.encoded, ']')
}
