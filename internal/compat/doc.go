// Package compat tests that this mcpx keeps the promises of each release: it
// opens what the release stored, and still has every name that it exported.
//
// testdata has a folder for each release. To add one, at the commit to be tagged:
//
//	go test ./internal/compat -record v1.2.3
package compat
