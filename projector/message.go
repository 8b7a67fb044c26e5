package projector

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// message is one message of the log, read and checked.
type message struct {
	seq     int64
	arrived instant
	size    int64
	// more is true if others waited behind it in the log.
	more bool
	// owner is whose the subject says it is. It has no Server if it is the proxy's own.
	owner view.Name
	// body is nil for a message that is skipped, and skipped says why.
	body    any
	skipped error
}

// reclassified is an old event with a new verdict.
type reclassified struct{ *schema.Event }

// messageOverhead is what the log stores for a message beside subject and body.
const messageOverhead = 64

func decodeAll(batch []bus.Message) []message {
	messages := make([]message, len(batch))
	for i, raw := range batch {
		m := &messages[i]
		m.seq, m.arrived, m.more = int64(raw.Seq), instantOf(raw.Time), raw.Pending > 0
		m.size = int64(len(raw.Subject) + len(raw.Data) + messageOverhead)
		if m.body, m.skipped = m.decode(raw); m.skipped != nil {
			m.body = nil
		}
	}
	return messages
}

// decoders has, for each topic, the number of names in a subject, and where the
// proxy's stands among them. The server's follows it.
var decoders = []struct {
	topic        bus.Topic
	names, proxy int
	decode       func(m *message, names []string, data []byte) (any, error)
}{
	{bus.Code, 4, 2, (*message).failure},
	{bus.Seen, 2, 0, (*message).seen},
	{bus.Reclassified, 2, 0, (*message).reclassified},
	{bus.Rejected, 1, 0, (*message).rejected},
	{bus.FixRequest, 3, 0, (*message).fixRequest},
	{bus.FixResult, 2, 0, (*message).fixResult},
	{bus.Mute, 2, 0, (*message).mute},
	{bus.Healing, 2, 0, (*message).healing},
	{bus.Checkpoint, 2, 0, (*message).checkpoint},
	{bus.Checkpoint, 1, 0, (*message).checkpoint},
}

func (m *message) decode(raw bus.Message) (any, error) {
	for _, d := range decoders {
		if !d.topic.Holds(raw.Subject) {
			continue
		}
		names, err := d.topic.Names(raw.Subject, d.names)
		if err != nil || slices.ContainsFunc(names, func(name string) bool { return schema.CheckName(name) != nil }) {
			continue
		}
		if m.owner.Proxy = names[d.proxy]; d.names > 1 {
			m.owner.Server = names[d.proxy+1]
		}
		return d.decode(m, names, raw.Data)
	}
	return nil, errors.New("its subject does not fit")
}

// clockSkew is how far ahead of its arrival a time may be. The classifier has
// been stricter already, by the clock of what may be another node.
const clockSkew = instant(time.Minute)

// timed gives the time of arrival in place of one that is absent or ahead, which
// would otherwise outrank all that follows.
func (m *message) timed(t time.Time) time.Time {
	if at := instantOf(t); at != 0 && at <= m.arrived+clockSkew {
		return at.time()
	}
	return m.arrived.time()
}

func (m *message) event(data []byte) (*schema.Event, error) {
	e, err := schema.ParseEvent(data)
	if err == nil && e.ID == "" {
		err = bus.ErrNotAMessage
	}
	e.Time, e.Kind = m.timed(e.Time), cmp.Or(e.Kind, schema.KindFailure)
	return &e, err
}

func (m *message) failure(names []string, data []byte) (any, error) {
	e, err := m.event(data)
	e.Kind, e.Code = schema.KindFailure, schema.Code(names[1])
	return e, err
}

func (m *message) seen(_ []string, data []byte) (any, error) {
	e, err := m.event(data)
	if err == nil && !slices.Contains(kinds[:], e.Kind) {
		err = fmt.Errorf("the kind %q does not belong on its subject", e.Kind)
	}
	return e, err
}

func (m *message) reclassified(_ []string, data []byte) (any, error) {
	e, err := m.event(data)
	if err == nil && e.Kind != schema.KindNoise && (e.Kind != schema.KindFailure || schema.CheckName(string(e.Code)) != nil) {
		err = errors.New("it holds no verdict")
	}
	return reclassified{e}, err
}

func (m *message) rejected(_ []string, data []byte) (any, error) {
	var r schema.Rejected
	err := bus.Decode(data, &r)
	r.Time = m.timed(r.Time)
	cleanWords(&r.ID)
	cleanTexts(&r.Reason, &r.Start)
	return &r, err
}

func (m *message) fixRequest(names []string, data []byte) (any, error) {
	var asked bus.FixAsked
	err := bus.Decode(data, &asked)
	return m.cleanFix(bus.FixEnded{
		ID: asked.ID, Time: asked.Time, Asker: names[2], FixerKey: asked.FixerKey, Code: asked.Code,
		Mode: asked.Mode, Plan: asked.Plan, UndoOf: asked.UndoOf,
	}), cmp.Or(err, schema.CheckName(asked.ID))
}

var outcomes = []string{"success", "failed", "blocked"}

func (m *message) fixResult(_ []string, data []byte) (any, error) {
	var ended bus.FixEnded
	err := bus.Decode(data, &ended)
	if err == nil && !slices.Contains(outcomes, ended.Outcome) {
		err = errors.New("it holds no outcome")
	}
	return m.cleanFix(ended), cmp.Or(err, schema.CheckName(ended.ID))
}

const maxChanged = 32

func (m *message) cleanFix(f bus.FixEnded) *bus.FixEnded {
	f.Proxy, f.Server, f.Time, f.Mode = m.owner.Proxy, m.owner.Server, m.timed(f.Time), cmp.Or(f.Mode, "dry_run")
	cleanWords(&f.Asker, &f.FixerKey, (*string)(&f.Code), (*string)(&f.NextCode), &f.Mode, &f.Plan, &f.UndoOf)
	cleanTexts(&f.Preview, &f.FailureMsg, &f.Next)
	f.Changed = f.Changed[:min(len(f.Changed), maxChanged)]
	for i := range f.Changed {
		cleanTexts(&f.Changed[i])
	}
	return &f
}

func (m *message) mute(_ []string, data []byte) (any, error) {
	var mute bus.Muted
	err := bus.Decode(data, &mute)
	mute.Proxy, mute.Server, mute.Time, mute.Until = m.owner.Proxy, m.owner.Server, m.timed(mute.Time), instantOf(mute.Until).time()
	return facts{Mute: &mute}, cmp.Or(err, schema.CheckName(mute.ID))
}

func (m *message) healing(_ []string, data []byte) (any, error) {
	var step bus.HealingStep
	err := bus.Decode(data, &step)
	step.Proxy, step.Server, step.Time = m.owner.Proxy, m.owner.Server, m.timed(step.Time)
	cleanWords(&step.Phase)
	cleanTexts(&step.LastError)
	return facts{Healing: &step}, cmp.Or(err, schema.CheckName(step.ID))
}

func (m *message) checkpoint(_ []string, data []byte) (any, error) {
	var c checkpoint
	if err := bus.Decode(data, &c); err != nil {
		return nil, err
	}
	return &c, c.check(m.seq)
}

// cleanTexts redacts and bounds what no classifier has seen, as an event's message is.
func cleanTexts(texts ...*string) {
	for _, text := range texts {
		*text = schema.Event{Message: *text}.Sanitized().Message
	}
}

// cleanWords is cleanTexts with the bound of an event's short fields.
func cleanWords(words ...*string) {
	for _, word := range words {
		*word = schema.Event{Client: *word}.Sanitized().Client
	}
}
