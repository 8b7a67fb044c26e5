// Package schema is the vocabulary of mcpx: codes and their catalog, the
// messages of the log, the subjects they travel on, and redaction.
//
// It imports only the standard library.
package schema
