package clientlog

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
)

// format is all that sets one client's logs apart. To add one, declare it
// in a file of its own and register it there.
type format struct {
	client string
	// files finds the logs. It may leave out those that cannot be of the server named by only.
	files func(env clientconfig.Env, folders *folders, only string) []logFile
	// decoder makes the function that reads one file's lines; it reports whether a line is a record.
	decoder func(logFile) func(text string) (line, bool)
	// whole, if set, tells a last line that only lacks its line end from one that is half written.
	whole  func(text []byte) bool
	follow func(*attempt, line)
	// identify tells which server a log means by a name and folder.
	identify func(c *configs, server, folder string) identity
}

var formats []*format

func register(f *format) {
	formats = append(formats, f)
	slices.SortFunc(formats, func(a, b *format) int { return cmp.Compare(a.client, b.client) })
}

// Clients lists the clients whose logs can be read.
func Clients() (ids []string) {
	for _, f := range formats {
		ids = append(ids, f.client)
	}
	return ids
}

// logFile is one log.
type logFile struct {
	path string
	// server is the log's name for its server; empty if several share it.
	server string
	// folder stands in for that of lines that name none.
	folder string
	// others are the servers of a shared log that have a log of their own as well.
	others map[string]bool
}

// rotated matches what rotation adds to the name of a log.
var rotated = regexp.MustCompile(`(?:\.(?:\d{1,2}|old))?\.log(?:\.(?:\d+|old))?$`)

// logName is a file's name without its ending; ok is false if it is no log.
func logName(file string) (name string, ok bool) {
	name = rotated.ReplaceAllString(file, "")
	return name, name != file
}

var editorLine = regexp.MustCompile(`^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3}) \[(\w+)\] ?`)

// decodeEditorLine reads the lines of VS Code and its forks, which are in local time.
func decodeEditorLine(text string) (line, bool) {
	match := editorLine.FindStringSubmatch(text[:min(len(text), 64)])
	if match == nil {
		return line{text: text}, true
	}
	at, err := time.ParseInLocation("2006-01-02 15:04:05.000", match[1], time.Local)
	return line{stamp: match[1], time: at, level: match[2], text: text[len(match[0]):]}, err == nil
}
