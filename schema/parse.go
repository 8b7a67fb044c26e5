package schema

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// ParseEvent reads one JSON object as an event, raw or classified. Unknown
// fields are ignored, null is absent, and no field is required. An error gives
// the reason in words for the sender. The event does not refer to data.
func ParseEvent(data []byte) (Event, error) {
	if len(data) > MaxEventBytes {
		return Event{}, ErrTooLarge
	}
	if !utf8.Valid(data) {
		return Event{}, errors.New("the event holds invalid UTF-8")
	}
	var event Event
	r := fieldReader{jsonReader: jsonReader{text: strings.TrimPrefix(string(data), "\ufeff")}}
	if r.peek() != '{' {
		return Event{}, errors.New(`not a JSON object; an event looks like {"server":"github","message":"spawn npx ENOENT"}`)
	}
	r.members(func(key string) { r.eventField(&event, key) })
	if r.peek(); r.pos < len(r.text) {
		r.expected("the end of the event")
	}
	switch {
	case r.err != nil:
		return Event{}, r.err
	case event.V > Version: // before the fields, whose types a newer format may have changed
		return Event{}, fmt.Errorf("the event has format version %d, newer than the %d that this release reads; update mcpx", event.V, Version)
	case r.refusal != nil:
		return Event{}, r.refusal
	}
	return event, nil
}

// UnmarshalJSON replaces e with what ParseEvent reads.
func (e *Event) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	event, err := ParseEvent(data)
	if err == nil {
		*e = event
	}
	return err
}

func (r *fieldReader) eventField(e *Event, key string) {
	switch key {
	case "v":
		if e.V = r.integer(); e.V < 0 {
			r.refuse("must not be negative")
		}
	case "id":
		e.ID = r.name(r.textOrNumber())
	case "time":
		e.Time = r.time()
	case "proxy":
		e.Proxy = r.name(r.string())
	case "server":
		e.Server = r.name(r.string())
	case "kind":
		e.Kind = r.kind()
	case "transport":
		e.Transport = r.string()
	case "phase":
		e.Phase = r.string()
	case "message":
		e.Message = r.string()
	case "stderr":
		e.Stderr = r.string()
	case "exit_code":
		e.ExitCode = new(r.integer())
	case "signal":
		e.Signal = r.textOrNumber()
	case "errno":
		e.Errno = r.textOrNumber()
	case "http_status":
		e.HTTPStatus = r.integer()
	case "survived":
		e.Survived = r.boolean()
	case "backfill":
		e.Backfill = r.boolean()
	case "code":
		e.Code = Code(r.textOrNumber())
	case "client":
		e.Client = r.string()
	case "labels":
		e.Labels = r.labels()
	case "connection":
		e.Connection = r.connection()
	default:
		r.verdictField(&e.Verdict, key)
	}
}

// verdictField refuses nothing: to a sender these are unknown fields, and its
// own "rule" or "revision" may be of any type.
func (r *fieldReader) verdictField(v *Verdict, key string) {
	earlier := r.refusal
	switch key {
	case "severity":
		v.Severity = Severity(r.textOrNumber())
	case "confidence":
		v.Confidence = Confidence(r.textOrNumber())
	case "cause":
		v.Cause = r.anyAsText() // senders pass on an error's nested cause under this name
	case "evidence":
		v.Evidence = r.string()
	case "rule":
		v.Rule = r.string()
	case "fix_steps":
		v.FixSteps = r.fixSteps()
	case "revision":
		v.Revision = r.integer()
	default:
		r.skip()
	}
	r.refusal = earlier
}

func (r *fieldReader) kind() Kind {
	given := r.string()
	switch kind := Kind(strings.ToLower(given)); kind {
	case "", KindFailure, KindOK, KindRegistered, KindRemoved, KindNoise:
		return kind
	}
	r.refuse("must be failure, ok, registered or removed, not " + excerpt(given))
	return ""
}

func (r *fieldReader) labels() map[string]string {
	labels := map[string]string{}
	r.members(func(key string) { labels[key] = r.anyAsText() })
	if len(labels) == 0 {
		return nil
	}
	return labels
}

func (r *fieldReader) connection() *ConnectionDetail {
	var c ConnectionDetail
	r.members(func(key string) {
		switch key {
		case "name":
			c.Name = r.string()
		case "description":
			c.Description = r.string()
		case "is_default":
			c.IsDefault = r.boolean()
		case "catalog_id":
			c.CatalogID = r.textOrNumber()
		case "operation_count":
			c.OperationCount = r.integer()
		case "health":
			c.Health = r.health()
		default:
			r.skip()
		}
	})
	return &c
}

func (r *fieldReader) health() *ConnectionHealth {
	var h ConnectionHealth
	r.members(func(key string) {
		switch key {
		case "reachable":
			h.Reachable = r.boolean()
		case "last_success_unix":
			h.LastSuccessUnix = r.integer64()
		case "last_error":
			h.LastError = r.string()
		default:
			r.skip()
		}
	})
	return &h
}

func (r *fieldReader) fixSteps() []FixStep {
	if r.peek() != '[' {
		r.mistyped("an array")
		return nil
	}
	var steps []FixStep
	for more := r.enter(']'); more; more = r.more(']') {
		if steps == nil {
			steps = make([]FixStep, 0, 4)
		}
		steps = append(steps, r.fixStep())
	}
	return steps
}

func (r *fieldReader) fixStep() (step FixStep) {
	r.members(func(key string) {
		switch key {
		case "type":
			step.Type = FixStepType(r.string())
		case "label":
			step.Label = r.string()
		case "command":
			step.Command = r.string()
		case "url":
			step.URL = r.string()
		case "fixer_key":
			step.FixerKey = r.string()
		case "destructive":
			step.Destructive = r.boolean()
		default:
			r.skip()
		}
	})
	return step
}
