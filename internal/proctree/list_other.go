//go:build unix && !linux && !darwin

package proctree

import (
	"syscall"
	"time"
)

// Here a tree is its process group.
const canList = false

func dieWithParent(*syscall.SysProcAttr) {}

func list() []process { return nil }

func queued(int) time.Duration { return 0 }
