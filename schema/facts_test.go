package schema

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"reflect"
	"syscall"
	"testing"
)

type replyError struct{ status int }

func (e *replyError) Error() string   { return fmt.Sprint("reply ", e.status) }
func (e *replyError) HTTPStatus() int { return e.status }

type loopError struct{}

func (e loopError) Error() string   { return "loop" }
func (e loopError) Unwrap() []error { return []error{e, e} }

func TestEventFromError(t *testing.T) {
	for name, c := range map[string]struct {
		err  error
		want Event
	}{
		"not on the PATH": {&exec.Error{Name: "x", Err: exec.ErrNotFound}, Event{Errno: "ENOENT", Phase: "spawn"}},
		"not executable":  {&fs.PathError{Op: "fork/exec", Err: syscall.EACCES}, Event{Errno: "EACCES", Phase: "spawn"}},
		"a file":          {&fs.PathError{Op: "open", Err: fs.ErrNotExist}, Event{Errno: "ENOENT"}},
		"refused":         {&net.OpError{Op: "dial", Err: os.NewSyscallError("connect", syscall.ECONNREFUSED)}, Event{Errno: "ECONNREFUSED"}},
		"slow DNS":        {&net.OpError{Op: "dial", Err: &net.DNSError{IsTimeout: true}}, Event{Errno: "EAI_AGAIN"}},
		"expired":         {&tls.CertificateVerificationError{Err: x509.CertificateInvalidError{Reason: x509.Expired}}, Event{Errno: "CERT_HAS_EXPIRED"}},
		"deadline":        {fmt.Errorf("call: %w", context.DeadlineExceeded), Event{Errno: "ETIMEDOUT"}},
		"the outer pin":   {WrapError(HTTPUnauth, WrapError(HTTPForbidden, &replyError{403})), Event{Code: HTTPUnauth, HTTPStatus: 403}},
		"joined":          {errors.Join(errors.New("a"), &replyError{502}, syscall.EPIPE), Event{HTTPStatus: 502, Errno: "EPIPE"}},
		"a typed nil":     {(*replyError)(nil), Event{}},
		"beside a nil":    {fmt.Errorf("%w, %w", (*fs.PathError)(nil), syscall.EPIPE), Event{Errno: "EPIPE"}},
		"a loop":          {loopError{}, Event{}},
	} {
		got := EventFromError(c.err)
		if c.want.Message = got.Message; got.Message == "" || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
	if got := EventFromError(nil); !reflect.DeepEqual(got, Event{}) {
		t.Errorf("nil: got %+v", got)
	}
}

func BenchmarkEventFromError(b *testing.B) {
	err := fmt.Errorf("connect: %w", &net.OpError{Op: "dial", Err: os.NewSyscallError("connect", syscall.ECONNREFUSED)})
	for b.Loop() {
		EventFromError(err)
	}
}
