// Package faults breaks a running mcpx on purpose, to show that it keeps its
// promises. It holds only tests; docs/reliability.md says how to run the long forms.
package faults
