package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

const (
	// recheckEvery is how soon a quiet stream ends after its token was revoked.
	recheckEvery = time.Second
	// keepAliveEvery stays below the idle limits of common reverse proxies.
	keepAliveEvery = 15 * time.Second
)

var errRevoked = errors.New("the token has been revoked")

var streamParameters = []string{"events", "proxy", "server", "code", "last_event_id"}

// subscriber is one client of /stream. It reads the log at its own pace, so a
// slow one holds up nobody and loses nothing.
type subscriber struct {
	*call
	// allowed reports whether the client's token is still good.
	allowed func() bool
	only    view.Filter

	mu    sync.Mutex
	place cursor
}

func (s *Server) stream(c *call) error {
	wanted, err := wantedFeeds(cmp.Or(c.query.Get("events"), "state,code"))
	if err != nil {
		return err
	}
	filter, err := c.filter()
	if err != nil {
		return err
	}
	client := &subscriber{call: c, only: filter, allowed: func() bool {
		who, known := s.Tokens.Check(c.token)
		return known && who.MayRead()
	}}
	if !s.streams.TryAcquire(1) {
		return unavailable("%d streams are open, which is the limit; subscribe on NATS, or try again later", s.limits.streams)
	}
	defer s.streams.Release(1)
	var gap bool
	if client.place, gap, err = s.resume(c, wanted); err != nil {
		return err
	}
	if client.greet(gap) == nil && c.Method != http.MethodHead {
		ctx, cancel := s.untilStop(c)
		defer cancel()
		_ = client.follow(ctx, s.Bus, wanted) // whatever ended it, the client resumes from its last id
		_ = c.renewWriteDeadline()            // for the end of the response
	}
	return nil
}

func wantedFeeds(names string) (wanted []int, err error) {
	for name := range strings.SplitSeq(names, ",") {
		index := slices.IndexFunc(feeds[:], func(f feed) bool { return f.name == name })
		if index < 0 {
			return nil, badRequest("events takes state, code or both with a comma between, not %.40q", names)
		}
		if !slices.Contains(wanted, index) {
			wanted = append(wanted, index)
		}
	}
	return wanted, nil
}

// greet gives the client an id at once, so that it can resume before it has had an event.
func (s *subscriber) greet(gap bool) error {
	s.w.Header().Set("Content-Type", "text/event-stream")
	s.w.Header().Set("X-Accel-Buffering", "no") // nginx would hold frames back
	greeting := fmt.Sprintf("retry: 2000\nid: %s\n", s.place)
	if gap {
		greeting += "event: gap\n" + `data: {"reason":"the log no longer holds all that came after your last id; read the state anew"}` + "\n"
	}
	return s.send([]byte(greeting + "\n"))
}

func (s *subscriber) follow(ctx context.Context, b *bus.Bus, wanted []int) error {
	token := func(name string) string { return cmp.Or(schema.EscapeName(name), "*") }
	names, start := "."+token(s.only.Proxy)+"."+token(s.only.Server), s.place
	group, ctx := errgroup.WithContext(ctx)
	for _, index := range wanted {
		from := bus.From{Stream: feeds[index].stream, Filters: []string{feeds[index].prefix + names}, After: start.after[index]}
		group.Go(func() error {
			return b.Follow(ctx, from, func(_ context.Context, batch []bus.Message) error { return s.forward(index, batch) })
		})
	}
	group.Go(func() error { return s.keepAlive(ctx) })
	return group.Wait()
}

func (s *subscriber) forward(feed int, batch []bus.Message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var frames bytes.Buffer
	for _, message := range batch {
		s.place.after[feed] = message.Seq
		var body struct {
			Code schema.Code `json:"code"`
		}
		if bus.Decode(message.Data, &body) == nil && s.only.MatchesCode(body.Code) {
			fmt.Fprintf(&frames, "id: %s\nevent: %s\ndata: ", s.place, feeds[feed].name)
			_ = json.Compact(&frames, message.Data) // it has decoded; a line break in it would end the frame
			frames.WriteString("\n\n")
		}
	}
	return s.send(frames.Bytes())
}

func (s *subscriber) keepAlive(ctx context.Context) error {
	for waited := recheckEvery; ; waited += recheckEvery {
		if err := bus.Pause(ctx, recheckEvery); err != nil {
			return err
		}
		var comment []byte
		if waited%keepAliveEvery == 0 {
			comment = []byte(":\n\n")
		}
		s.mu.Lock()
		err := s.send(comment)
		s.mu.Unlock()
		if err != nil {
			return err
		}
	}
}

// send checks the token, also when there is nothing to write.
func (s *subscriber) send(frames []byte) error {
	if !s.allowed() {
		return errRevoked
	}
	if err := s.write(frames); err != nil || len(frames) == 0 {
		return err
	}
	return http.NewResponseController(s.w).Flush()
}
