package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"time"

	"github.com/mcpx-diag/mcpx/internal/auth"
	"github.com/mcpx-diag/mcpx/internal/textfile"
	"github.com/mcpx-diag/mcpx/schema"
)

// maxRequestBytes bounds every body but one of events.
const maxRequestBytes = 64 << 10

// call is one request and its answer.
type call struct {
	*http.Request
	w            http.ResponseWriter
	writeTimeout time.Duration

	query url.Values
	token string
	who   auth.Identity
}

// refusal is an error with the status that it is answered with.
type refusal struct {
	status     int
	reason     string
	retryAfter time.Duration
}

func (r *refusal) Error() string { return r.reason }

func refuse(status int, format string, args ...any) error {
	return &refusal{status: status, reason: fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) error {
	return refuse(http.StatusBadRequest, format, args...)
}

func unavailable(format string, args ...any) error {
	return &refusal{http.StatusServiceUnavailable, fmt.Sprintf(format, args...), 2 * time.Second}
}

// errAnswered ends a request that has had its answer.
var errAnswered = errors.New("answered")

// envelope is the form of every error, and of the answer to a fix.
type envelope struct {
	Success bool   `json:"success"`
	Data    any    `json:"data,omitempty"`
	Error   string `json:"error,omitempty"`
}

func (s *Server) answerError(c *call, err error) {
	if errors.Is(err, errAnswered) {
		return
	}
	refused, ok := errors.AsType[*refusal](err)
	if !ok {
		refused = &refusal{status: http.StatusInternalServerError, reason: err.Error()}
		if c.Context().Err() == nil {
			s.Log.Warn("cannot answer a request", "route", c.Pattern, "error", err)
		}
	}
	if refused.retryAfter > 0 {
		c.w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(refused.retryAfter.Seconds()))))
	}
	_ = c.answer(refused.status, envelope{Error: schema.Redact(refused.reason)}) // text always encodes
}

func (c *call) answer(status int, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	body = append(body, '\n')
	c.w.Header().Set("Content-Type", "application/json")
	c.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	c.w.WriteHeader(status)
	_ = c.write(body) // the client has gone
	return nil
}

// write gives the client a time for each piece: a slow line gets all, and a stuck client is cut off.
func (c *call) write(data []byte) error {
	const pieceBytes = 256 << 10
	for len(data) > 0 {
		if err := c.renewWriteDeadline(); err != nil {
			return err
		}
		written, err := c.w.Write(data[:min(len(data), pieceBytes)])
		if err != nil {
			return err
		}
		data = data[written:]
	}
	return nil
}

func (c *call) renewWriteDeadline() error {
	return http.NewResponseController(c.w).SetWriteDeadline(time.Now().Add(c.writeTimeout))
}

// decode reads a body of one JSON object.
func (c *call) decode(value any) error {
	body, err := io.ReadAll(textfile.Reader(http.MaxBytesReader(c.w, c.Body, maxRequestBytes)))
	if err != nil {
		return bodyError(err)
	}
	err = json.Unmarshal(body, value)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return badRequest("the body must be a JSON object, not a JSON %s", wrong.Value)
		}
		return badRequest("%s must be a %s, not a JSON %s", wrong.Field, wrong.Type.Kind(), wrong.Value)
	} else if err != nil {
		return badRequest("the body is not valid JSON: %v", err)
	}
	return nil
}

func bodyError(err error) error {
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge(large.Limit)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return refuse(http.StatusRequestTimeout, "the body came too slowly, and nothing of it was taken")
	}
	return badRequest("cannot read the body, and nothing of it was taken: %v", err)
}

func tooLarge(limit int64) error {
	return refuse(http.StatusRequestEntityTooLarge, "the body is over the limit of %d KiB, and nothing of it was taken; send less at a time", limit>>10)
}

func hasStatus(err error, status int) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && refused.status == status
}
