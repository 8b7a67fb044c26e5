// Package projector folds the log into SQLite, and answers queries from there.
//
// Other programs use [OpenStore]. A [Store] reads the database, in any process,
// whether or not a projector runs.
//
// The rest is the stage that mcpx itself runs. It takes a connection that only
// this module can make, and may change in any release. A [Projector] follows the
// log and publishes changes of state. The database is only ever derived: its
// tables are a function of each server's latest checkpoint and later messages,
// whatever their order and repeats. [Rebuild] computes that function anew, and
// [Trim] writes the checkpoints.
package projector
