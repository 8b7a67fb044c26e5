//go:build !linux

package wrap

import "context"

// keepSmall leaves memory to the Go runtime, which gives it back within minutes.
func keepSmall(context.Context, <-chan struct{}) {}
