package broker

import (
	"fmt"
	"regexp"
	"sync/atomic"
)

// logWatcher is the server's logger. The server has no other way to tell that
// it could not start, or can no longer write.
type logWatcher struct{ first atomic.Pointer[error] }

var writeFailure = regexp.MustCompile(`(?i)critical write error|out of .*resources|no space left|not enough space|quota exceeded`)

func (w *logWatcher) failure() error {
	if err := w.first.Load(); err != nil {
		return *err
	}
	return nil
}

func (w *logWatcher) Fatalf(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	w.first.CompareAndSwap(nil, &err)
}

func (w *logWatcher) Errorf(format string, args ...any) {
	if writeFailure.MatchString(fmt.Sprintf(format, args...)) {
		w.Fatalf(format, args...)
	}
}

func (w *logWatcher) Warnf(format string, args ...any) { w.Errorf(format, args...) }
func (*logWatcher) Noticef(string, ...any)             {}
func (*logWatcher) Debugf(string, ...any)              {}
func (*logWatcher) Tracef(string, ...any)              {}
