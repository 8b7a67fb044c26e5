package schema

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// fieldReader reads JSON values as the types of an event's fields. It takes
// another type where the meaning is sure, such as "404" for 404.
type fieldReader struct {
	jsonReader
	field string
	// refusal is the first field that was valid JSON and yet of no use.
	refusal error
}

func (r *fieldReader) refuse(why string) {
	if r.refusal == nil {
		r.refusal = fmt.Errorf("field %q %s", r.field, why)
	}
}

// mistyped skips the value at hand and refuses it.
func (r *fieldReader) mistyped(want string) {
	found := "a number"
	switch r.peek() {
	case '"':
		found = "a string"
	case '{':
		found = "an object"
	case '[':
		found = "an array"
	case 't', 'f':
		found = "a boolean"
	case 'n':
		found = "null"
	}
	r.skip()
	r.refuse("must be " + want + ", not " + found)
}

// excerpt quotes a sender's value for an error message.
func excerpt(value string) string { return fmt.Sprintf("%.40q", Redact(value)) }

// members calls read for each member of an object that is not null. read consumes the value.
func (r *fieldReader) members(read func(key string)) {
	if r.peek() != '{' {
		r.mistyped("an object")
		return
	}
	for more := r.enter('}'); more; more = r.more('}') {
		if r.field = r.key(); r.peek() != 'n' || !r.take("null") {
			read(r.field)
		}
	}
}

func (r *fieldReader) string() string {
	if r.peek() != '"' {
		r.mistyped("a string")
		return ""
	}
	return r.quoted()
}

func (r *fieldReader) atScalar() bool {
	c := r.peek()
	return c == '"' || c == '-' || isDigit(c)
}

func (r *fieldReader) textOrNumber() string {
	if !r.atScalar() {
		r.mistyped("a string")
		return ""
	}
	return r.anyAsText()
}

// anyAsText returns a string's value, and the JSON text of anything else.
func (r *fieldReader) anyAsText() string {
	if r.peek() == '"' {
		return r.quoted()
	}
	return r.skip()
}

func (r *fieldReader) name(name string) string {
	if len(name) > MaxNameBytes {
		r.refuse(fmt.Sprintf("is too long: %d bytes, and the limit is %d", len(name), MaxNameBytes))
	}
	return name
}

func (r *fieldReader) boolean() bool {
	value := r.anyAsText()
	switch value {
	case "true", "True", "1":
		return true
	case "false", "False", "0":
		return false
	}
	r.refuse("must be true or false, not " + excerpt(value))
	return false
}

func (r *fieldReader) integer() int { return int(r.integer64()) }

func (r *fieldReader) integer64() int64 {
	if !r.atScalar() {
		r.mistyped("a whole number")
		return 0
	}
	value := r.anyAsText()
	if n, err := strconv.ParseInt(value, 10, 64); err == nil {
		return n
	}
	if f, err := strconv.ParseFloat(value, 64); err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
		return int64(f)
	}
	r.refuse("must be a whole number, not " + excerpt(value))
	return 0
}

// Times are stored as nanoseconds since 1970 in 64 bits.
var earliestTime, latestTime = time.Unix(0, math.MinInt64), time.Unix(0, math.MaxInt64)

func (r *fieldReader) time() time.Time {
	const want = "an RFC 3339 time with a zone (2030-01-02T15:04:05Z), or Unix seconds or milliseconds"
	if !r.atScalar() {
		r.mistyped(want)
		return time.Time{}
	}
	value := r.anyAsText()
	t, ok := parseTime(value)
	switch {
	case !ok:
		r.refuse("must be " + want + ", not " + excerpt(value))
	case t.IsZero() || t.After(latestTime):
		// The far future is ahead of any arrival, which is the same as no time.
	case t.Before(earliestTime):
		r.refuse("is out of range: " + excerpt(value) + " is before 1678")
	default:
		return t.UTC()
	}
	return time.Time{}
}

func parseTime(value string) (time.Time, bool) {
	if value == "" || value == "0" {
		return time.Time{}, true
	}
	if isNumber(value) {
		return unixTime(value), true
	}
	if t, err := time.Parse(time.RFC3339, value); err == nil {
		return t, true
	}
	// RFC 3339 allows lower case and a space; strftime writes a zone without its colon.
	value = strings.Replace(strings.ToUpper(value), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if t, err := time.Parse(layout, value); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// unixTime reads seconds or milliseconds, to the microsecond, which is all that a float64 holds.
func unixTime(number string) time.Time {
	const firstMilliseconds = 1e11         // 1973 as milliseconds, the year 5138 as seconds
	const beyondRange = 1e17               // microseconds; keeps the conversion from overflowing
	n, _ := strconv.ParseFloat(number, 64) // too large gives ±Inf, which is clamped
	micros := n * 1e6
	if math.Abs(n) >= firstMilliseconds {
		micros = n * 1e3
	}
	return time.UnixMicro(int64(math.Round(max(-beyondRange, min(micros, beyondRange)))))
}
