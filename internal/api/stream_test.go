package api_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/auth"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/schema"
)

type frame struct{ id, event, data string }

func (f frame) server() string {
	var body struct{ Server string }
	_ = json.Unmarshal([]byte(f.data), &body) // what is no JSON names no server
	return body.Server
}

// stream is a client of /stream that has had its first frame.
type stream struct {
	t        testing.TB
	greeting frame
	frames   chan frame
	close    func() error
}

func (r *rig) follow(query string, headers ...string) *stream {
	r.t.Helper()
	response := r.open(http.MethodGet, "/api/v1/stream"+query, nil, headers...) //nolint:bodyclose // the reader below does
	if response.StatusCode != http.StatusOK {
		r.t.Fatalf("the stream answered %s", response.Status)
	}
	s := &stream{t: r.t, frames: make(chan frame, 1000), close: response.Body.Close}
	go func() {
		defer close(s.frames)
		defer response.Body.Close()
		fields := map[string]string{}
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			if name, value, _ := strings.Cut(lines.Text(), ": "); name != "" {
				fields[name] = value
			} else if fields["id"] != "" {
				s.frames <- frame{fields["id"], fields["event"], fields["data"]}
				clear(fields)
			}
		}
	}()
	s.greeting = s.next()
	return s
}

// next is the zero frame once the stream has ended.
func (s *stream) next() frame {
	s.t.Helper()
	return testrig.Receive(s.t, "a frame", s.frames)
}

func (s *stream) wantNext(event, server string) frame {
	s.t.Helper()
	got := s.next()
	if got.event != event || got.server() != server {
		s.t.Fatalf("got %+v, want a %s frame of %s", got, event, server)
	}
	return got
}

func TestAStreamResumesWithNoGapAndNoRepeat(t *testing.T) {
	r := start(t)
	first := r.follow("")
	testrig.Must(t, first.close())
	var want, got []string
	// Each client reads a few frames, and events arrive while none is connected.
	last := first.greeting
	for round := range 6 {
		for i := range 3 {
			name := fmt.Sprint("s", round, i)
			r.emit(failure("edge", name))
			want = append(want, "code "+name, "state "+name)
		}
		client := r.follow("", "Last-Event-ID", last.id)
		for unread := 5 - round; len(got) < len(want)-unread; {
			last = client.next()
			got = append(got, last.event+" "+last.server())
		}
		testrig.Must(t, client.close())
	}
	slices.Sort(want)
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestAStreamStartsNowAndIsFiltered(t *testing.T) {
	r := start(t)
	r.emit(failure("edge.1", "old"))
	client := r.follow("?events=code&proxy=edge.1&code=mcpx_stdio_*")
	r.emit(failure("other", "files"), `{"proxy":"edge.1","server":"remote","http_status":401}`, failure("edge.1", "files"))
	client.wantNext("code", "files")
	r.follow("?events=state&server=old&last_event_id=0").wantNext("state", "old")
}

func TestAStreamTellsOfAGap(t *testing.T) {
	r := start(t)
	before := r.follow("?events=code").greeting
	r.emit(failure("edge", "trimmed"), failure("edge", "kept"))
	trimmed := testrig.Stored(t, r.Bus, bus.EventStream)[0]
	testrig.Must(t, r.Bus.Purge(t.Context(), bus.EventStream, trimmed.Subject, trimmed.Seq))

	client := r.follow("?events=code", "Last-Event-ID", before.id)
	if client.wantNext("code", "kept"); client.greeting.event != "gap" {
		t.Errorf("after a trim: %+v", client.greeting)
	}
	if greeting := start(t).follow("", "Last-Event-ID", before.id).greeting; greeting.event != "gap" {
		t.Errorf("on another log: %+v", greeting)
	}
}

func TestAMessageCannotForgeAFrame(t *testing.T) {
	r := start(t)
	client := r.follow("?events=state")
	subject := schema.StateSubject(schema.StatusFailing, "edge", "files")
	testrig.Must(t, r.Bus.PublishAll(t.Context(), []bus.Outgoing{
		{Subject: subject, Data: []byte("x\n\nid: 1\nevent: forged\ndata: {}\n\n")},
		{Subject: subject, Data: []byte("{\n\n\"id\": \"1\",\r\n\"server\": \"files\"\n}")},
	}))
	client.wantNext("state", "files")
}

func TestAStreamEndsWithItsTokenAndWithTheService(t *testing.T) {
	r := start(t)
	revoked, owners := r.as("wall", auth.Reader).follow(""), r.follow("?events=state")
	testrig.Must(t, auth.Revoke(r.Dir, "wall"))
	r.emit(failure("edge", "files"))
	if got := revoked.next(); got != (frame{}) {
		t.Errorf("a revoked token got %+v", got)
	}
	owners.wantNext("state", "files")

	quiet := r.as("quiet", auth.Reader).follow("?server=none")
	testrig.Must(t, auth.Revoke(r.Dir, "quiet"))
	if got := quiet.next(); got != (frame{}) {
		t.Errorf("a quiet stream got %+v", got)
	}
	r.Close()
	if got := owners.next(); got != (frame{}) {
		t.Errorf("a stopped service sent %+v", got)
	}
}
