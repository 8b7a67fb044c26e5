// Package spool keeps raw events on disk while the log is out of reach.
//
// A spool is a folder of segments, each a file of JSON lines named
// <time>.v<format>.open or .sealed. Any number of processes may add to one spool
// and drain it. An event that is sent twice after a crash has one id, and counts once.
package spool

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/schema"
)

// defaultMaxBytes bounds a spool whose Spool.MaxBytes is 0.
const defaultMaxBytes = 64 << 20

const (
	format          = 1
	maxSegmentBytes = 512 << 10
)

var segmentName = regexp.MustCompile(`^\d+\.v(\d+)\.(open|sealed)$`)

// Spool is a folder and its bound.
type Spool struct {
	Dir      string
	MaxBytes int64
}

type segment struct {
	path   string
	size   int64
	format int
	open   bool
}

// Add stores events. To stay within the bound it drops the oldest, since the
// newest tell a server's state. It returns how many it dropped or could not write.
func (s Spool) Add(events []bus.Encoded) (dropped int, err error) {
	limit := s.MaxBytes
	if limit <= 0 {
		limit = defaultMaxBytes
	}
	segmentBytes := min(limit/8, maxSegmentBytes)
	err = s.locked(func() error {
		for len(events) > 0 {
			var lines []byte
			count := 0
			for count < len(events) && (count == 0 || int64(len(lines)+len(events[count].JSON)) < segmentBytes) {
				lines = append(append(lines, events[count].JSON...), '\n')
				count++
			}
			evicted, fits, err := s.append(lines, limit, segmentBytes)
			if dropped += evicted; err != nil {
				return err
			}
			if !fits {
				dropped += count
			}
			events = events[count:]
		}
		return nil
	})
	return dropped + len(events), err
}

func (s Spool) append(lines []byte, limit, segmentBytes int64) (evicted int, fits bool, err error) {
	segments, err := s.segments()
	size := int64(len(lines))
	if err != nil || size > limit {
		return 0, false, err
	}
	for total := totalSize(segments); total+size > limit; segments = segments[1:] {
		oldest := segments[0]
		if oldest.format > format {
			return evicted, false, datadir.NewerFormat(oldest.path, oldest.format, format)
		}
		content, _ := os.ReadFile(oldest.path)
		if os.Remove(oldest.path) == nil { // else a drainer has just delivered it
			evicted += bytes.Count(content, []byte("\n"))
		}
		total -= oldest.size
	}
	target := segment{path: filepath.Join(s.Dir, fmt.Sprintf("%020d.v%d.open", bus.Now().UnixNano(), format))}
	if len(segments) > 0 {
		if last := segments[len(segments)-1]; last.open && last.format == format && last.size+size <= segmentBytes {
			target = last
		}
	}
	return evicted, true, appendLines(target, lines)
}

func appendLines(target segment, lines []byte) (err error) {
	file, err := os.OpenFile(target.path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	last := []byte{'\n'}
	if target.size > 0 {
		_, _ = file.ReadAt(last, target.size-1)
	}
	if last[0] != '\n' { // a crash tore the last line; it must not take ours with it
		lines = append([]byte{'\n'}, lines...)
	}
	if _, err = file.WriteAt(lines, target.size); err != nil {
		_ = file.Truncate(target.size)
	}
	return err
}

// Drain sends what the spool holds, oldest first, and removes it once send
// returns nil. It returns the number of lines that were damaged beyond reading.
func (s Spool) Drain(ctx context.Context, send func(context.Context, []bus.Encoded) error) (damaged int, err error) {
	if s.Size() == 0 {
		return 0, nil
	}
	drainer, err := s.lock(ctx, "drain.lock")
	if err != nil {
		return 0, err
	}
	defer drainer.Close()
	segments, err := s.seal()
	if err != nil {
		return 0, err
	}
	var skipped error
	for _, next := range segments {
		if next.format > format {
			skipped = datadir.NewerFormat(next.path, next.format, format)
			continue
		}
		content, err := os.ReadFile(next.path)
		if errors.Is(err, fs.ErrNotExist) { // dropped for room meanwhile
			continue
		} else if err != nil {
			return damaged, err
		}
		events, unreadable := parse(content)
		if err := send(ctx, events); err != nil {
			return damaged, err
		}
		damaged += unreadable
		if err := os.Remove(next.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return damaged, err
		}
	}
	return damaged, skipped
}

// seal ends the open segments, so that writers go on in a new one while these are sent.
func (s Spool) seal() (segments []segment, err error) {
	err = s.locked(func() error {
		if segments, err = s.segments(); err != nil {
			return err
		}
		for i, next := range segments {
			if next.open && next.format <= format {
				segments[i].path = strings.TrimSuffix(next.path, "open") + "sealed"
				if err := os.Rename(next.path, segments[i].path); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return segments, err
}

func parse(content []byte) (events []bus.Encoded, damaged int) {
	for line := range bytes.Lines(content) {
		line = bytes.TrimSpace(line)
		event, err := schema.ParseEvent(line)
		if err != nil { // if it is whole, the log rejects it with its reason, as it would have at once
			var whose struct{ Proxy, Server, ID string }
			err = json.Unmarshal(line, &whose)
			event = schema.Event{Proxy: whose.Proxy, Server: whose.Server, ID: whose.ID}
		}
		if err != nil || schema.CheckName(event.Proxy) != nil || schema.CheckName(event.Server) != nil {
			damaged++
			continue
		}
		events = append(events, bus.Encoded{Proxy: event.Proxy, Server: event.Server, ID: event.ID, JSON: line})
	}
	return events, damaged
}

// Size is the number of bytes that wait in the spool.
func (s Spool) Size() int64 {
	segments, _ := s.segments() // a spool that cannot be read has nothing to give
	return totalSize(segments)
}

func totalSize(segments []segment) (total int64) {
	for _, next := range segments {
		total += next.size
	}
	return total
}

// segments lists them oldest first.
func (s Spool) segments() ([]segment, error) {
	entries, err := os.ReadDir(s.Dir)
	var segments []segment
	for _, entry := range entries {
		parts := segmentName.FindStringSubmatch(entry.Name())
		if info, err := entry.Info(); err == nil && parts != nil {
			version, _ := strconv.Atoi(parts[1])
			segments = append(segments, segment{filepath.Join(s.Dir, entry.Name()), info.Size(), version, parts[2] == "open"})
		}
	}
	return segments, err
}

const (
	lockPoll = 5 * time.Millisecond
	// lockWait keeps a process that was suspended with the lock from stopping the others.
	lockWait = 5 * time.Second
)

func (s Spool) locked(work func() error) error {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return err
	}
	lock, err := s.lock(context.Background(), "write.lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	return work()
}

func (s Spool) lock(ctx context.Context, name string) (*flock.Flock, error) {
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock := flock.New(filepath.Join(s.Dir, name))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return nil, fmt.Errorf("cannot lock the spool %s: %w", s.Dir, err)
	}
	return lock, nil
}
