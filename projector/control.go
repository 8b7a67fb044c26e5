package projector

import (
	"context"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/schema"
)

// logMark is a place in MCPX_EVENTS, as it is noted in MCPX_CONTROL.
type logMark struct {
	V int `json:"v"`
	// ID is the stream's. A mark for another stream means nothing.
	ID       string `json:"id"`
	Position int64  `json:"position"`
}

func decodeMark(data []byte, logID string) logMark {
	var mark logMark
	if bus.Decode(data, &mark) != nil || mark.ID != logID {
		return logMark{}
	}
	return mark
}

func readMark(ctx context.Context, b *bus.Bus, subject, logID string) (logMark, error) {
	last, _, err := b.Last(ctx, bus.ControlStream, subject)
	return decodeMark(last.Data, logID), err
}

func writeMark(ctx context.Context, b *bus.Bus, subject string, mark logMark) error {
	mark.V = schema.Version
	_, err := b.Publish(ctx, subject, mark)
	return err
}

// publishedThrough reads how far changes of state are published. A mark beyond
// the end of a log that lost its last messages would swallow the next changes.
func publishedThrough(ctx context.Context, b *bus.Bus, logID string) (int64, error) {
	mark, err := readMark(ctx, b, publishedSubject, logID)
	if err != nil {
		return 0, err
	}
	stream, err := b.Info(ctx, bus.EventStream)
	if err == nil && uint64(mark.Position) > stream.LastSeq {
		mark.Position = int64(stream.LastSeq)
		err = writeMark(ctx, b, publishedSubject, mark)
	}
	return mark.Position, err
}

// A projector notes its position as it moves, and at least every positionRefresh.
// One that has been silent for positionLifetime no longer holds retention back.
const (
	positionEvery    = 2 * time.Second
	positionRefresh  = 30 * time.Second
	positionLifetime = 5 * time.Minute
)

func positionSubject(name string) string { return bus.Control.Subject("position", name) }

func (p *Projector) reportPosition(ctx context.Context, name, logID string) error {
	noted, notedAt := int64(-1), time.Time{}
	for {
		if position := p.position.Load(); position != noted || time.Since(notedAt) > positionRefresh {
			// Projecting goes on while the log takes no messages.
			if writeMark(ctx, p.bus, positionSubject(name), logMark{ID: logID, Position: position}) == nil {
				noted, notedAt = position, time.Now()
			}
		}
		if err := bus.Pause(ctx, positionEvery); err != nil {
			return err
		}
	}
}

// slowestPosition is the least position among the living projectors. own is
// fresher than what its projector has noted.
func slowestPosition(ctx context.Context, b *bus.Bus, own meta) (int64, error) {
	slowest := own.position
	for seq := uint64(1); ; {
		noted, found, err := b.Next(ctx, bus.ControlStream, bus.Control.Under("position"), seq)
		if err != nil || !found {
			return slowest, err
		}
		seq = noted.Seq + 1
		if time.Since(noted.Time) > positionLifetime {
			if err := b.Purge(ctx, bus.ControlStream, noted.Subject, noted.Seq); err != nil {
				return 0, err
			}
		} else if mark := decodeMark(noted.Data, own.logID); mark.ID != "" && noted.Subject != positionSubject(own.name) {
			slowest = min(slowest, mark.Position)
		}
	}
}

// missedBeats is how many heartbeats in a row make a proxy stale.
const missedBeats = 3

// applyControl takes heartbeats, and word of how far changes are published.
func (w *writer) applyControl(batch []bus.Message) {
	for _, m := range batch {
		if m.Subject == publishedSubject {
			w.published = max(w.published, decodeMark(m.Data, w.logID).Position)
			w.exec("DELETE FROM outbox WHERE position <= ?", w.published)
			continue
		}
		var beat bus.Beat
		names, err := bus.Heartbeat.Names(m.Subject, 1)
		if err != nil || schema.CheckName(names[0]) != nil || bus.Decode(m.Data, &beat) != nil {
			continue
		}
		var overdue time.Time
		if beat.IntervalMS > 0 {
			interval := time.Duration(min(beat.IntervalMS, (365*24*time.Hour).Milliseconds())) * time.Millisecond
			overdue = m.Time.Add(missedBeats * interval)
		}
		w.exec("REPLACE INTO beats VALUES (?, ?, ?, ?, ?)", names[0], instantOf(m.Time), instantOf(overdue), int64(beat.Dropped), beat.SpoolBytes)
	}
}
