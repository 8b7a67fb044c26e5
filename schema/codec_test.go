package schema_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/mcpx-diag/mcpx/schema"
)

// plainEvent has Event's fields and tags without its methods, so encoding/json handles it by itself.
type plainEvent schema.Event

// fill gives every field a drawn value, so that a field that the codec lacks fails the tests.
func fill(t *rapid.T, v reflect.Value, text *rapid.Generator[string]) {
	if v.Kind() != reflect.Struct && rapid.IntRange(0, 3).Draw(t, "empty") == 0 {
		return
	}
	switch v.Interface().(type) {
	case time.Time:
		v.Set(reflect.ValueOf(time.Unix(0, rapid.Int64().Draw(t, "time")).UTC()))
		return
	case schema.Kind:
		v.SetString(rapid.SampledFrom([]string{"failure", "ok", "registered", "removed", "noise"}).Draw(t, "kind"))
		return
	case map[string]string:
		v.Set(reflect.ValueOf(rapid.MapOfN(rapid.String(), text, 1, 12).Draw(t, "labels")))
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(text.Draw(t, "text"))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(int64(rapid.Int().Draw(t, "number")))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem(), text)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(t, v.Index(0), text)
		fill(t, v.Index(1), text)
	default:
		for _, field := range v.Fields() {
			fill(t, field, text)
		}
	}
}

func events(text *rapid.Generator[string]) *rapid.Generator[schema.Event] {
	return rapid.Custom(func(t *rapid.T) (event schema.Event) {
		fill(t, reflect.ValueOf(&event).Elem(), text)
		event.V &= 1
		return event
	})
}

func decodeAny(t *testing.T, data []byte) (fields map[string]any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&fields); err != nil {
		t.Fatalf("%v in %s", err, data)
	}
	return fields
}

func TestCodecAgreesWithEncodingJSON(t *testing.T) {
	rawBytes := rapid.Map(rapid.SliceOfN(rapid.Byte(), 0, 40), func(b []byte) string { return string(b) })
	drawn := events(rapid.OneOf(rapid.StringN(0, 60, 300), rawBytes))
	for seed := range 1500 {
		event := drawn.Example(seed)
		theirs, _ := json.MarshalIndent(plainEvent(event), "", "\t")
		ours := event.AppendJSON(nil)
		want := decodeAny(t, theirs)
		if event.Kind == schema.KindNoise && event.Code == "" {
			want["code"] = ""
		}
		marshalled, _ := json.Marshal(event)
		if !reflect.DeepEqual(decodeAny(t, ours), want) || !reflect.DeepEqual(decodeAny(t, marshalled), want) || !utf8.Valid(ours) {
			t.Fatalf("wrote %s\nwant %s", ours, theirs)
		}
		var read plainEvent
		if err := json.Unmarshal(theirs, &read); err != nil {
			t.Fatal(err)
		}
		for _, data := range [][]byte{theirs, ours} {
			var got schema.Event
			if err := json.Unmarshal(data, &got); err != nil || !reflect.DeepEqual(got, schema.Event(read)) {
				t.Fatalf("read %+v, %v\nwant %+v", got, err, read)
			}
		}
	}
}

func TestParseEventTakesWhatIsSure(t *testing.T) {
	for input, want := range map[string]string{
		`{"server":"a","message":null,"time":null,"labels":{"x":null},"extra":[{"b":1e3}]}`: `{"server":"a"}`,
		"\ufeff {} \r\n":                                                  `{}`,
		`{"time":1893553445}`:                                             `{"time":"2030-01-02T03:04:05Z"}`,
		`{"time":1893553445.678}`:                                         `{"time":"2030-01-02T03:04:05.678Z"}`,
		`{"time":1893553445678}`:                                          `{"time":"2030-01-02T03:04:05.678Z"}`,
		`{"time":"1893553445"}`:                                           `{"time":"2030-01-02T03:04:05Z"}`,
		`{"time":"2030-01-02T05:04:05+02:00"}`:                            `{"time":"2030-01-02T03:04:05Z"}`,
		`{"time":"2030-01-02 05:04:05.5+0200"}`:                           `{"time":"2030-01-02T03:04:05.5Z"}`,
		`{"time":"2030-01-02t03:04:05z"}`:                                 `{"time":"2030-01-02T03:04:05Z"}`,
		`{"time":"0001-01-01T00:00:00Z"}`:                                 `{}`,
		`{"time":"9999-01-01T00:00:00Z"}`:                                 `{}`,
		`{"time":1e999}`:                                                  `{}`,
		`{"id":7,"errno":-2,"signal":9}`:                                  `{"id":"7","signal":"9","errno":"-2"}`,
		`{"exit_code":"0","http_status":404.0}`:                           `{"exit_code":0,"http_status":404}`,
		`{"kind":"OK","survived":"true"}`:                                 `{"kind":"ok","survived":true}`,
		`{"rule":4,"revision":"a1b2","fix_steps":"reboot","severity":{}}`: `{}`,
		`{"kind":"noise"}`:                                                `{"kind":"noise","code":""}`,
		`{"labels":{"n":1.50,"on":true,"list":[1]}}`:                      `{"labels":{"list":"[1]","n":"1.50","on":"true"}}`,
		`{"m\u0065ssage":"\ud83d\ude00 \ud83d \u0000 \/"}`:                `{"message":"😀 � \u0000 /"}`,
		`{"x":` + strings.Repeat("[", 63) + strings.Repeat("]", 63) + `}`: `{}`,
	} {
		event, err := schema.ParseEvent([]byte(input))
		if got := string(event.AppendJSON(nil)); err != nil || got != want {
			t.Errorf("%s\n got %s, %v\nwant %s", input, got, err, want)
		}
	}
}

func TestParseEventSaysWhyItRefuses(t *testing.T) {
	for input, want := range map[string]string{
		``:                                "not a JSON object",
		`["a"]`:                           "not a JSON object",
		`{"server":"a"`:                   "ends too early",
		`{"server":"a",}`:                 "byte 15: expected a field name",
		`{"server":"a"} x`:                "expected the end",
		`{"message":"C:\Users"}`:          "expected an escape",
		`{"x":01}`:                        "invalid JSON",
		"{\"message\":\"\xff\"}":          "invalid UTF-8",
		`{"server":7}`:                    `"server" must be a string, not a number`,
		`{"labels":["a"]}`:                `"labels" must be an object, not an array`,
		`{"exit_code":1.5}`:               `"exit_code" must be a whole number`,
		`{"exit_code":"token=a1b2c3d4"}`:  `not "token=[REDACTED]"`,
		`{"survived":"maybe"}`:            `"survived" must be true or false`,
		`{"kind":"warning"}`:              `"kind" must be failure, ok, registered or removed, not "warning"`,
		`{"time":"2030-01-02T03:04:05"}`:  "with a zone",
		`{"time":"1500-01-01T00:00:00Z"}`: "out of range",
		`{"time":-1e999}`:                 "out of range",
		`{"message":{},"v":2}`:            "version 2",
		`{"server":"` + strings.Repeat("é", 257) + `"}`:                   `"server" is too long: 514 bytes`,
		`{"x":` + strings.Repeat("[", 64) + strings.Repeat("]", 64) + `}`: "nested too deep",
		`{"x":"` + strings.Repeat("a", schema.MaxEventBytes) + `"}`:       "too large",
	} {
		if _, err := schema.ParseEvent([]byte(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %s", input, err, want)
		}
	}
}

func FuzzParseEvent(f *testing.F) {
	f.Add(classified.AppendJSON(nil))
	f.Add([]byte(`{"message":"\ud83d\ude00\n","x":[-1.5e+3,true,null,{}],"time":1.5,"connection":{"health":{}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		event, err := schema.ParseEvent(data)
		valid := json.Valid(bytes.TrimPrefix(data, []byte("\ufeff")))
		if err != nil {
			if valid && strings.HasPrefix(err.Error(), "invalid JSON") {
				t.Fatalf("valid JSON: %v", err)
			}
			return
		}
		if !valid {
			t.Fatal("invalid JSON was accepted")
		}
		fields := decodeAny(t, bytes.TrimPrefix(data, []byte("\ufeff")))
		if message, ok := fields["message"].(string); ok && message != event.Message {
			t.Fatalf("message %q, want %q", event.Message, message)
		}
		if again, err := schema.ParseEvent(event.AppendJSON(nil)); err != nil || !reflect.DeepEqual(again, event) {
			t.Fatalf("%+v came back as %+v, %v", event, again, err)
		}
	})
}

// raw encodes to about 600 bytes.
var raw = schema.Event{
	ID: "01J8ZQ4T6W0000000000000042", Time: time.Date(2030, 1, 2, 3, 4, 5, 678e6, time.UTC), Proxy: "edge-1", Server: "weather",
	Transport: "stdio", Phase: "handshake", Message: "MCP error -32000: Connection closed", Stderr: traceback[:360], ExitCode: new(1),
}

var classified = func() schema.Event {
	event := raw
	entry, _ := schema.Get("MCPX_RUNTIME_MODULE_MISSING")
	event.Code, event.Kind = entry.Code, schema.KindFailure
	event.Verdict = schema.Verdict{
		Severity: entry.Severity, Confidence: schema.ConfidenceHigh, Cause: "Python cannot import `httpx`",
		Evidence: "ModuleNotFoundError: No module named 'httpx'", Rule: "python-module-missing", FixSteps: entry.FixSteps,
	}
	return event
}()

func BenchmarkEvent(b *testing.B) {
	for name, event := range map[string]schema.Event{"raw": raw, "classified": classified} {
		data := event.AppendJSON(nil)
		var buffer []byte
		for step, run := range map[string]func(){
			"parse":    func() { _, _ = schema.ParseEvent(data) },
			"encode":   func() { buffer = event.AppendJSON(buffer[:0]) },
			"sanitize": func() { event.Sanitized() },
		} {
			b.Run(name+"/"+step, func(b *testing.B) {
				b.SetBytes(int64(len(data)))
				b.ReportAllocs()
				for b.Loop() {
					run()
				}
			})
		}
	}
}
