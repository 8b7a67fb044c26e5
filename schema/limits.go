package schema

import (
	"errors"
	"fmt"
	"unicode/utf8"
)

// The limits on an event. ParseEvent refuses what exceeds the first three, and
// Event.Sanitized cuts text to the last.
const (
	MaxEventBytes = 1 << 20
	MaxNameBytes  = 512
	MaxDepth      = 64
	MaxFieldBytes = 16 << 10
)

// ErrTooLarge refuses an event of more than MaxEventBytes.
var ErrTooLarge = errors.New("the event is too large: the limit is 1 MiB")

// CheckName says why name cannot be that of a proxy or a server, or an
// event's id. Any other text can.
func CheckName(name string) error {
	switch {
	case name == "":
		return errors.New("the name is empty")
	case len(name) > MaxNameBytes:
		return fmt.Errorf("the name is too long: %d bytes, and the limit is %d", len(name), MaxNameBytes)
	case !utf8.ValidString(name):
		return errors.New("the name is not valid UTF-8")
	}
	return nil
}
