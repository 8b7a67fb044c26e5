//go:build !linux

package proctree

// AdoptOrphans does nothing on this system.
func AdoptOrphans() (end func()) { return func() {} }
