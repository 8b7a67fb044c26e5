// Package projector folds the log into SQLite, and answers queries from there.
//
// A [Projector] follows the log and publishes changes of state. A [Store] reads
// the database, in any process, whether or not a projector runs. The database
// is only ever derived: its tables are a function of each server's latest
// checkpoint and later messages, whatever their order and repeats. [Rebuild]
// computes that function anew, and [Trim] writes the checkpoints.
package projector
