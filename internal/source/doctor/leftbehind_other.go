//go:build !linux

package doctor

func hasNoInput(int32) bool { return false }
