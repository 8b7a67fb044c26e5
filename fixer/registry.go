package fixer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// ErrUnknownFixer is the error for a key under which nothing is registered.
var ErrUnknownFixer = errors.New("unknown fixer")

var registry = struct {
	sync.RWMutex
	fixers map[string]FixerFunc
}{fixers: map[string]FixerFunc{}}

// Register makes f the fixer for key, in place of any earlier one. A nil f
// removes the key. It is safe to call at any time.
func Register(key string, f FixerFunc) {
	registry.Lock()
	defer registry.Unlock()
	if f == nil {
		delete(registry.fixers, key)
		return
	}
	registry.fixers[key] = f
}

// FixerKeys lists the registered keys, sorted.
func FixerKeys() []string { //nolint:revive // the name that mcpproxy's users know
	registry.RLock()
	defer registry.RUnlock()
	return slices.Sorted(maps.Keys(registry.fixers))
}

func registered(key string) FixerFunc {
	registry.RLock()
	defer registry.RUnlock()
	return registry.fixers[key]
}

// InvokeFixer calls the fixer registered for key, directly: nothing is claimed,
// paced or logged. A panic in the fixer comes back as an error, with OutcomeFailed.
func InvokeFixer(ctx context.Context, key string, req FixRequest) (FixResult, error) {
	f := registered(key)
	if f == nil {
		err := fmt.Errorf("%w: %q", ErrUnknownFixer, key)
		return blocked(err.Error()), err
	}
	return invoke(ctx, f, req)
}

func invoke(ctx context.Context, f FixerFunc, req FixRequest) (result FixResult, err error) {
	req.Mode = cmp.Or(req.Mode, ModeDryRun)
	if req.Mode != ModeDryRun && req.Mode != ModeExecute {
		err := fmt.Errorf("the mode must be %s or %s, not %q", ModeDryRun, ModeExecute, req.Mode)
		return blocked(err.Error()), err
	}
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("the fixer panicked: %v", panicked)
			result = FixResult{Outcome: OutcomeFailed, FailureMsg: err.Error()}
		}
	}()
	return f(ctx, req)
}
