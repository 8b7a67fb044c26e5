package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/schema"
)

// forwarder serves a machine of a fleet that has no projector. Its credential
// may not read the fleet's log, so commands work on a log of their own, and
// what they add to that is sent on.
type forwarder struct {
	local   *bus.Bus
	outside Config
	record  datadir.Record[map[string]forwarded]
}

// forwarded is how far a stream has been sent on.
type forwarded struct {
	ID  string `json:"id"`
	Seq uint64 `json:"seq"`
}

// forwardPatience bounds what an unreachable fleet costs a command.
const forwardPatience = 15 * time.Second

// forwardedFrom is all that a proxy's credential may publish of what a command logs.
var forwardedFrom = []bus.From{
	{Stream: bus.RawStream},
	{Stream: bus.EventStream, Filters: []string{bus.FixResult.Under()}},
}

// startForwarding has Close send on what is logged from now, and what an earlier command could not send.
func (s *Service) startForwarding(ctx context.Context, outside Config) error {
	f := forwarder{s.Bus, outside, datadir.Record[map[string]forwarded]{Path: s.Dir.Path("forwarded.json"), Version: 1}}
	places, err := f.record.Load()
	if err != nil {
		return err
	}
	starts := map[string]forwarded{}
	for _, from := range forwardedFrom {
		info, err := s.Bus.Info(ctx, from.Stream)
		if err != nil {
			return err
		}
		if starts[from.Stream] = places[from.Stream]; places[from.Stream].ID != info.ID || places[from.Stream].Seq > info.LastSeq {
			starts[from.Stream] = forwarded{info.ID, info.LastSeq}
		}
	}
	s.onClose(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), forwardPatience)
		defer cancel()
		if err := f.send(ctx, starts); err != nil {
			slog.Warn("mcpx: the results are kept here, and the next command sends them to the fleet", "reason", schema.Redact(err.Error()))
		}
	})
	return f.record.Save(starts)
}

func (f forwarder) send(ctx context.Context, places map[string]forwarded) error {
	var remote *bus.Bus // dialled only if there is something to send
	defer func() {
		if remote != nil {
			remote.Close()
		}
	}()
	for _, from := range forwardedFrom {
		info, err := f.local.Info(ctx, from.Stream)
		if err != nil {
			return err
		}
		if from.After, from.StopAt = places[from.Stream].Seq, info.LastSeq; from.After >= from.StopAt {
			continue
		}
		err = f.local.Follow(ctx, from, func(ctx context.Context, batch []bus.Message) (err error) {
			if remote == nil {
				if remote, err = f.outside.dialOutside(ctx); err != nil {
					return err
				}
			}
			if err := sendByProxy(ctx, remote, info.ID, batch); err != nil {
				return err
			}
			places[from.Stream] = forwarded{info.ID, batch[len(batch)-1].Seq}
			return f.record.Save(places)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// sendByProxy lets no proxy that the credential lacks hold up the others.
func sendByProxy(ctx context.Context, remote *bus.Bus, streamID string, batch []bus.Message) error {
	byProxy := map[string][]bus.Outgoing{}
	for _, message := range batch {
		proxy := cmp.Or(bus.Raw.FirstName(message.Subject), bus.Batch.FirstName(message.Subject), bus.FixResult.FirstName(message.Subject))
		byProxy[proxy] = append(byProxy[proxy], bus.Outgoing{Subject: message.Subject, Data: message.Data, ID: fmt.Sprint(streamID, "-", message.Seq)})
	}
	for _, proxy := range slices.Sorted(maps.Keys(byProxy)) {
		if err := remote.PublishAll(ctx, byProxy[proxy]); errors.Is(err, bus.ErrForbidden) {
			slog.Warn("mcpx: the fleet's credential may not speak for this proxy, so its results stay here; name it in 'mcpx token create --proxy'", "proxy", proxy)
		} else if err != nil {
			return err
		}
	}
	return nil
}
