package service

import (
	"context"
	"errors"
	"sort"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/projector"
)

func init() { register(part{name: "retention", stage: StageProjector, start: startRetention}) }

// --retention-size is shared out by these divisors. The history, which is
// MCPX_EVENTS and the database, gets what is left.
const (
	rawShare   = 16
	stateShare = 16
)

// claimsOutlast is how much longer than events the claims on fix requests stay,
// so that no request in the log is without its claim.
const claimsOutlast = 7 * 24 * time.Hour

func startRetention(_ context.Context, s *Service) (task, error) {
	interval := 10 * time.Second
	if age := s.Config.RetentionAge; age > 0 {
		interval = min(interval, max(age/8, 250*time.Millisecond))
	}
	if size := s.Config.RetentionSize; size > 0 && size < 256<<20 { // a flood fills it in seconds
		interval = min(interval, 2*time.Second)
	}
	return s.leased("retention", every(interval, s.trim)), nil
}

func (s *Service) trim(ctx context.Context) error {
	age, size := s.Config.RetentionAge, s.Config.RetentionSize
	final, err := s.finalThrough(ctx)
	if err != nil {
		return err
	}
	history := projector.Retention{MaxAge: age, MaxBytes: size - size/rawShare - size/stateShare, Through: final}
	err = errors.Join(s.trimRaw(ctx), projector.Trim(ctx, s.Bus, s.Store, history))
	through, stateErr := s.beyondLimits(ctx, bus.StateStream, age, size/stateShare)
	err = errors.Join(err, stateErr, s.Bus.Purge(ctx, bus.StateStream, "", through))
	if age > 0 {
		through, claimErr := s.beyondLimits(ctx, bus.ControlStream, age+claimsOutlast, 0)
		err = errors.Join(err, claimErr, s.Bus.Purge(ctx, bus.ControlStream, bus.FixClaim.Under(), through))
	}
	return err
}

// finalThrough returns a place in MCPX_EVENTS up to which no crash makes the
// classifier repeat itself, and the projector has met the repeats of the last one.
func (s *Service) finalThrough(ctx context.Context) (uint64, error) {
	const (
		// backlogPatience is how long a backlog may hold up trimming.
		backlogPatience = 5 * time.Second
		// acksSaved outlasts the 100 ms for which NATS keeps acknowledgements in memory only.
		acksSaved = 250 * time.Millisecond
	)
	events, err := s.Bus.Info(ctx, bus.EventStream)
	if err != nil {
		return 0, err
	}
	settling, cancel := context.WithTimeout(ctx, backlogPatience)
	defer cancel()
	_ = s.Settle(settling) // the limits hold also while a stage is behind or away
	return events.LastSeq, bus.Pause(ctx, acksSaved)
}

// trimRaw takes only what is classified, whatever the limits say.
func (s *Service) trimRaw(ctx context.Context) error {
	through, err := s.beyondLimits(ctx, bus.RawStream, s.Config.RetentionAge, s.Config.RetentionSize/rawShare)
	if err != nil || through == 0 {
		return err
	}
	classified, err := s.Bus.Progress(ctx, bus.RawStream, bus.ClassifierConsumer)
	if err != nil {
		return err
	}
	return s.Bus.Purge(ctx, bus.RawStream, "", min(through, classified.Done))
}

// beyondLimits is the last message of a stream that is too old or too much, or 0.
func (s *Service) beyondLimits(ctx context.Context, stream string, age time.Duration, size int64) (through uint64, err error) {
	info, err := s.Bus.Info(ctx, stream)
	if err != nil || info.Messages == 0 {
		return 0, err
	}
	var count int
	if cutoff := time.Now().Add(-age); age > 0 && !info.FirstTime.After(cutoff) {
		isKept := func(offset int) bool {
			message, found, failure := s.Bus.Next(ctx, stream, ">", info.FirstSeq+uint64(offset))
			err = errors.Join(err, failure)
			return !found || message.Time.After(cutoff)
		}
		count = sort.Search(int(info.LastSeq-info.FirstSeq+1), isKept)
	}
	if size > 0 && info.Bytes > uint64(size) { // by the average size; the next round makes up for a miss
		count = max(count, 1, int(float64(info.Messages)*(1-0.9*float64(size)/float64(info.Bytes))))
	}
	if err != nil || count == 0 {
		return 0, err
	}
	return info.FirstSeq + uint64(count) - 1, nil
}
