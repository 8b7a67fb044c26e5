package spool_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/spool"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/schema"
)

func add(t *testing.T, s spool.Spool, ids ...string) (dropped int) {
	t.Helper()
	var events []schema.Event
	for _, id := range ids {
		events = append(events, schema.Event{ID: id, Proxy: "p", Server: "s", Message: "spawn npx ENOENT"})
	}
	dropped, err := s.Add(bus.Encode(events))
	if err != nil {
		t.Error(err)
	}
	return dropped
}

func drain(t *testing.T, s spool.Spool) (ids []string, damaged int, err error) {
	damaged, err = s.Drain(t.Context(), func(_ context.Context, events []bus.Encoded) error {
		for _, event := range events {
			ids = append(ids, event.ID)
		}
		return nil
	})
	return ids, damaged, err
}

func TestAFullSpoolDropsTheOldestAndCountsThem(t *testing.T) {
	s := spool.Spool{Dir: t.TempDir(), MaxBytes: 4096}
	var all []string
	dropped := 0
	for n := range 200 {
		all = append(all, fmt.Sprint(n))
		if dropped += add(t, s, fmt.Sprint(n)); s.Size() > s.MaxBytes {
			t.Fatalf("the spool has grown to %d bytes", s.Size())
		}
	}
	kept, _, err := drain(t, s)
	if err != nil || dropped == 0 || !slices.Equal(kept, all[dropped:]) || s.Size() != 0 {
		t.Fatalf("dropped %d and kept %v: %v", dropped, kept, err)
	}
}

func TestAFailedSendKeepsTheEvents(t *testing.T) {
	s, away := spool.Spool{Dir: t.TempDir()}, errors.New("away")
	add(t, s, "a")
	if _, err := s.Drain(t.Context(), func(context.Context, []bus.Encoded) error { return away }); !errors.Is(err, away) {
		t.Fatal(err)
	}
	add(t, s, "b")
	if ids, _, err := drain(t, s); err != nil || !slices.Equal(ids, []string{"a", "b"}) {
		t.Fatal(ids, err)
	}
}

func TestATornLineSpoilsNoOther(t *testing.T) {
	s := spool.Spool{Dir: t.TempDir()}
	add(t, s, "a", "torn")
	segments, _ := filepath.Glob(filepath.Join(s.Dir, "*.open"))
	testrig.Must(t, os.Truncate(segments[0], s.Size()-9))
	add(t, s, "b")
	if ids, damaged, err := drain(t, s); err != nil || damaged != 1 || !slices.Equal(ids, []string{"a", "b"}) {
		t.Fatal(ids, damaged, err)
	}
}

func TestANewerSegmentIsRefusedAndKept(t *testing.T) {
	s := spool.Spool{Dir: t.TempDir()}
	newer := filepath.Join(s.Dir, "1.v2.open")
	testrig.Must(t, os.WriteFile(newer, []byte("?"), 0o600))
	add(t, s, "a")
	ids, _, err := drain(t, s)
	if _, gone := os.Stat(newer); gone != nil || len(ids) != 1 || err == nil || !strings.Contains(err.Error(), "upgrade mcpx") {
		t.Fatal(gone, ids, err)
	}
}

func TestWritersAndADrainerShareASpool(t *testing.T) {
	s := spool.Spool{Dir: t.TempDir()}
	var writers sync.WaitGroup
	for writer := range 4 {
		writers.Go(func() {
			for n := range 50 {
				add(t, s, fmt.Sprint(writer, "-", n))
			}
		})
	}
	var got []string
	testrig.Eventually(t, "every event", func() bool {
		ids, _, err := drain(t, s)
		testrig.Must(t, err)
		got = append(got, ids...)
		return len(got) >= 200
	})
	writers.Wait()
	if slices.Sort(got); len(slices.Compact(got)) != 200 || s.Size() != 0 {
		t.Fatalf("got %v", got)
	}
}

func TestADrainerThatHangsDoesNotHangAnother(t *testing.T) {
	s := spool.Spool{Dir: t.TempDir()}
	add(t, s, "a")
	_, err := s.Drain(t.Context(), func(context.Context, []bus.Encoded) error {
		if ids, _, err := drain(t, s); !errors.Is(err, context.DeadlineExceeded) || len(ids) > 0 {
			t.Errorf("the second drainer got %v, %v", ids, err)
		}
		return nil
	})
	testrig.Must(t, err)
}

func TestAnEventThatTheLogWillRejectIsNotTakenForDamage(t *testing.T) {
	s := spool.Spool{Dir: t.TempDir()}
	_, err := s.Add(bus.Encode([]schema.Event{{ID: "odd", Proxy: "p", Server: "s", Kind: "exploded"}}))
	testrig.Must(t, err)
	if ids, damaged, err := drain(t, s); err != nil || damaged != 0 || !slices.Equal(ids, []string{"odd"}) {
		t.Fatal(ids, damaged, err)
	}
}
