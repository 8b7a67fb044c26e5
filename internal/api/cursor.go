package api

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/bus"
)

// cursor is a client's place in each feed, and the id of the frame that took it there.
type cursor struct {
	// log tells this log from one made anew, where the same numbers mean other messages.
	log   string
	after [len(feeds)]uint64
}

func (c cursor) String() string { return fmt.Sprintf("%s-%d-%d", c.log, c.after[0], c.after[1]) }

func parseCursor(text string) (c cursor, ok bool) {
	parts := strings.Split(text, "-")
	if len(parts) != 1+len(c.after) {
		return c, false
	}
	c.log = parts[0]
	for i, number := range parts[1:] {
		var err error
		if c.after[i], err = strconv.ParseUint(number, 10, 64); err != nil {
			return c, false
		}
	}
	return c, true
}

// resume finds where a client goes on, and whether it has missed what the log no longer holds.
func (s *Server) resume(c *call, wanted []int) (place cursor, gap bool, err error) {
	first, last, err := s.logBounds(c.Context())
	if err != nil {
		return place, false, unavailable("the log does not answer: %v", err)
	}
	text := cmp.Or(c.Header.Get("Last-Event-ID"), c.query.Get("last_event_id"))
	switch text {
	case "":
		return last, false, nil
	case "0":
		return first, false, nil
	}
	place, ok := parseCursor(text)
	if !ok {
		return place, false, badRequest("Last-Event-ID takes an id from this stream, or 0 for all that the log holds, not %.60q", text)
	}
	for _, feed := range wanted {
		if place.log != last.log || place.after[feed] > last.after[feed] {
			return last, true, nil
		}
		if place.after[feed] < first.after[feed] {
			place.after[feed], gap = first.after[feed], true
		}
	}
	return place, gap, nil
}

// logBounds returns the places before the log's first message and after its last.
func (s *Server) logBounds(ctx context.Context) (first, last cursor, err error) {
	identity := sha256.New()
	for i, feed := range feeds {
		info, err := s.Bus.Info(ctx, feed.stream)
		if err != nil {
			return first, last, err
		}
		identity.Write([]byte(info.ID))
		first.after[i], last.after[i] = max(info.FirstSeq, 1)-1, info.LastSeq
	}
	first.log = fmt.Sprintf("%x", identity.Sum(nil)[:4])
	last.log = first.log
	return first, last, nil
}

// feed is one kind of frame. Its subjects end with the proxy and the server.
type feed struct {
	name, stream string
	// prefix is the filter for what comes before those two.
	prefix string
}

var feeds = [...]feed{
	{"state", bus.StateStream, string(bus.State) + ".*"},
	{"code", bus.EventStream, string(bus.Code) + ".*.*"},
}
