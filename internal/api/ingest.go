package api

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/auth"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/eventfile"
	"github.com/mcpx-diag/mcpx/schema"
)

const (
	maxBodyBytes = 16 << 20
	// maxBytesInHand bounds the bodies of all requests together.
	maxBytesInHand = 4 * maxBodyBytes
	// roomWait is how long a request waits for its share of those.
	roomWait = 10 * time.Second
	// Small records take far more room in memory and in the log than in a body.
	maxEvents, maxRejected = 100_000, 1000
	// encodeEvery keeps few events in their larger, decoded form.
	encodeEvery = 64
)

// receipt is the answer to a body of events.
type receipt struct {
	Accepted int         `json:"accepted"`
	Rejected []rejection `json:"rejected"`
	// Error is set if no event was taken.
	Error string `json:"error,omitempty"`
}

type rejection struct {
	// Index counts the body's records from 0, and Line its lines from 1.
	Index  int    `json:"index"`
	Line   int    `json:"line"`
	Reason string `json:"reason"`
}

// intake is a body on its way into the log.
type intake struct {
	who auth.Identity
	// proxy is for the events that name none. It is empty for a token of several proxies.
	proxy string

	encoded    []bus.Encoded
	rejected   []rejection
	rejections []bus.Outgoing
	// forbidden is true if an event spoke for a proxy that is not the token's.
	forbidden bool
}

// ingest stores nothing before it has read the whole body, so one that is cut
// off or too large can be sent again with no event counted twice.
func (s *Server) ingest(c *call) error {
	in := &intake{who: c.who, proxy: cmp.Or(c.query.Get("proxy"), s.defaultProxy(c.who)), rejected: []rejection{}}
	if in.proxy != "" && !c.who.MayPublishAs(in.proxy) {
		return refuse(http.StatusForbidden, "%v", in.notOwn(in.proxy))
	}
	body, size, err := c.eventsBody()
	if err != nil {
		return err
	}
	if err := s.reserve(c.Context(), size); err != nil {
		return err
	}
	defer s.bodies.Release(size)
	if err := in.read(body); err != nil {
		return err
	}
	// The events go last: if they are stored, the client hears so.
	if err = s.Bus.PublishAll(c.Context(), in.rejections); err == nil {
		err = s.Bus.PublishEncoded(c.Context(), in.encoded)
	}
	if err != nil {
		return unavailable("the events are not acknowledged, so send them again: %v", err)
	}
	return c.answer(in.receipt())
}

func (s *Server) defaultProxy(who auth.Identity) string {
	switch {
	case who.Role != auth.Proxy:
		return s.Machine
	case len(who.Proxies) == 1:
		return who.Proxies[0]
	}
	return ""
}

// eventsBody returns the body, and the most bytes that it can have.
func (c *call) eventsBody() (io.Reader, int64, error) {
	if c.ContentLength > maxBodyBytes {
		return nil, 0, tooLarge(maxBodyBytes)
	}
	body := http.MaxBytesReader(c.w, c.Body, maxBodyBytes)
	switch encoding := strings.ToLower(c.Header.Get("Content-Encoding")); {
	case encoding == "gzip":
		unpacked, err := gzip.NewReader(body)
		if err != nil {
			return nil, 0, bodyError(err)
		}
		return http.MaxBytesReader(c.w, unpacked, maxBodyBytes), maxBodyBytes, nil
	case encoding != "" && encoding != "identity":
		return nil, 0, refuse(http.StatusUnsupportedMediaType, "the body's encoding is %.40q; send it plain, or as gzip", encoding)
	case c.ContentLength < 0:
		return body, maxBodyBytes, nil
	case c.ContentLength == 0:
		return nil, 0, badRequest(`the body is empty; send events such as {"server":"github","message":"spawn npx ENOENT"}`)
	}
	return body, c.ContentLength, nil
}

func (s *Server) reserve(ctx context.Context, bytes int64) error {
	if s.bodies.TryAcquire(bytes) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, roomWait)
	defer cancel()
	if s.bodies.Acquire(ctx, bytes) != nil {
		return unavailable("the events are not stored: too many are arriving at once")
	}
	return nil
}

func (in *intake) read(body io.Reader) error {
	records := eventfile.NewReader(body)
	decoded := make([]schema.Event, 0, encodeEvery)
	for index := 0; ; index++ {
		record, err := records.Next()
		if len(decoded) == encodeEvery || err != nil {
			in.encoded, decoded = append(in.encoded, bus.Encode(decoded)...), decoded[:0]
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return bodyError(err)
		case index == maxEvents:
			return refuse(http.StatusRequestEntityTooLarge, "the body has over %d events, and nothing of it was taken; send fewer at a time", maxEvents)
		}
		if record.Err == nil {
			record.Err = in.complete(&record.Event)
		}
		switch {
		case record.Err == nil:
			decoded = append(decoded, record.Event)
		case len(in.rejected) == maxRejected:
			return badRequest("over %d records are bad, so nothing of the body was taken; line %d: %s", maxRejected, in.rejected[0].Line, in.rejected[0].Reason)
		default:
			in.reject(index, record)
		}
	}
}

// complete settles whose event it is.
func (in *intake) complete(event *schema.Event) error {
	switch event.Proxy = cmp.Or(event.Proxy, in.proxy); {
	case event.Proxy == "":
		return fmt.Errorf("the event has no proxy, and %q speaks for several; name one in the event, or as ?proxy=", in.who.Name)
	case !in.who.MayPublishAs(event.Proxy):
		in.forbidden = true
		return in.notOwn(event.Proxy)
	case event.Server == "":
		return errors.New("the event has no server")
	}
	return nil
}

func (in *intake) notOwn(proxy string) error {
	return fmt.Errorf("%q may not publish as the proxy %q, only as %q", in.who.Name, proxy, in.who.Proxies)
}

// reject logs a record under a name that is the token's own.
func (in *intake) reject(index int, record eventfile.Record) {
	proxy := cmp.Or(record.Event.Proxy, in.proxy)
	if !in.who.MayPublishAs(proxy) {
		proxy = cmp.Or(in.proxy, in.who.Proxies[0])
	}
	reason := schema.Redact(record.Err.Error())
	in.rejected = append(in.rejected, rejection{index, record.Line, reason})
	in.rejections = append(in.rejections, bus.Rejection(schema.Rejected{Proxy: proxy, Reason: reason}, record.Data))
}

func (in *intake) receipt() (status int, r receipt) {
	r = receipt{Accepted: len(in.encoded), Rejected: in.rejected}
	if r.Accepted > 0 || len(r.Rejected) == 0 {
		return http.StatusAccepted, r
	}
	if r.Error = "no event was taken: " + r.Rejected[0].Reason; in.forbidden {
		return http.StatusForbidden, r
	}
	return http.StatusBadRequest, r
}
