package schema

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// maxChain bounds the walk, since an error's chain can loop.
const maxChain = 64

// EventFromError makes a failure event of err: its text, the code that
// WrapError pinned, and the typed facts of its chain, joined errors included.
//
// Facts have the same names on every system. Errno is a POSIX name such as
// "ECONNREFUSED", or the name that Node.js gives to a failed look-up
// ("ENOTFOUND") or certificate ("CERT_HAS_EXPIRED"). HTTPStatus comes from an
// error with a method StatusCode() int, HTTPStatus() int or HTTPStatusCode() int.
// A nil error gives the zero Event.
func EventFromError(err error) Event {
	if err == nil {
		return Event{}
	}
	reader := factReader{event: Event{Message: errorText(err)}}
	reader.walk(err)
	if reader.event.Errno == "" && reader.timedOut {
		reader.event.Errno = "ETIMEDOUT"
	}
	return reader.event
}

// errorText survives an Error method that panics, as that of a typed nil does.
func errorText(err error) (text string) {
	defer func() {
		if recover() != nil {
			text = fmt.Sprintf("error of type %T with no text", err)
		}
	}()
	return err.Error()
}

// factReader keeps the first fact of each kind, as errors.As would.
type factReader struct {
	event    Event
	timedOut bool
	visited  int
}

func (r *factReader) walk(err error) {
	// A typed nil ends its branch of the chain; the facts so far stand.
	defer func() { _ = recover() }()
	for ; err != nil && r.visited < maxChain; r.visited++ {
		r.readMethods(err)
		r.readType(err)
		switch wrapper := err.(type) { //nolint:errorlint // this is the walk that errors.As does
		case interface{ Unwrap() error }:
			err = wrapper.Unwrap()
		case interface{ Unwrap() []error }:
			r.visited++
			for _, branch := range wrapper.Unwrap() {
				r.walk(branch)
			}
			return
		default:
			return
		}
	}
}

//nolint:errorlint // called for each link of the chain
func (r *factReader) readMethods(err error) {
	if pinned, ok := err.(interface{ Code() Code }); ok {
		keepFirst(&r.event.Code, pinned.Code())
	}
	if timeout, ok := err.(interface{ Timeout() bool }); ok && timeout.Timeout() {
		r.timedOut = true
	}
	status := 0
	switch reply := err.(type) {
	case interface{ StatusCode() int }:
		status = reply.StatusCode()
	case interface{ HTTPStatus() int }:
		status = reply.HTTPStatus()
	case interface{ HTTPStatusCode() int }:
		status = reply.HTTPStatusCode()
	}
	if status >= 100 && status <= 599 {
		keepFirst(&r.event.HTTPStatus, status)
	}
}

//nolint:errorlint // called for each link of the chain
func (r *factReader) readType(err error) {
	switch typed := err.(type) {
	case *exec.ExitError:
		r.readExit(typed)
	case *exec.Error:
		keepFirst(&r.event.Phase, "spawn")
	case *fs.PathError:
		if typed.Op == "fork/exec" || typed.Op == "exec" || typed.Op == "chdir" {
			keepFirst(&r.event.Phase, "spawn")
		}
	default:
		keepFirst(&r.event.Errno, errnoOf(err))
	}
}

func (r *factReader) readExit(exit *exec.ExitError) {
	if r.event.ExitCode != nil || r.event.Signal != "" {
		return
	}
	r.event.Stderr = string(exit.Stderr)
	if exit.ProcessState != nil {
		if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			r.event.Signal = signalName(status.Signal())
			return
		}
	}
	code := exit.ExitCode() // -1 with no ProcessState
	r.event.ExitCode = &code
}

//nolint:errorlint // called for each link of the chain
func errnoOf(err error) string {
	switch typed := err.(type) {
	case syscall.Errno:
		return errnoName(typed)
	case *net.DNSError:
		if typed.IsTimeout || typed.IsTemporary {
			return "EAI_AGAIN"
		}
		return "ENOTFOUND"
	case x509.UnknownAuthorityError, *x509.UnknownAuthorityError:
		return "UNABLE_TO_VERIFY_LEAF_SIGNATURE"
	case x509.HostnameError, *x509.HostnameError:
		return "ERR_TLS_CERT_ALTNAME_INVALID"
	case x509.CertificateInvalidError:
		if typed.Reason == x509.Expired {
			return "CERT_HAS_EXPIRED"
		}
		return "CERT_REJECTED"
	case *x509.CertificateInvalidError:
		return errnoOf(*typed)
	case *tls.CertificateVerificationError:
		if name := errnoOf(typed.Err); name != "" {
			return name
		}
		return "CERT_REJECTED"
	case tls.RecordHeaderError, *tls.RecordHeaderError, tls.AlertError:
		return "ERR_TLS_HANDSHAKE"
	}
	switch err {
	case exec.ErrNotFound, fs.ErrNotExist:
		return "ENOENT"
	case fs.ErrPermission:
		return "EACCES"
	case context.DeadlineExceeded, os.ErrDeadlineExceeded:
		return "ETIMEDOUT"
	case context.Canceled:
		return "ECANCELED"
	}
	return ""
}

func keepFirst[T comparable](field *T, value T) {
	var zero T
	if *field == zero {
		*field = value
	}
}

func signalName(signal syscall.Signal) string {
	if name, ok := signalNames[signal]; ok {
		return name
	}
	return "SIG" + strconv.Itoa(int(signal))
}
