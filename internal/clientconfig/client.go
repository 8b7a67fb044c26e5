package clientconfig

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
)

// client is all that sets one client apart. To add a client, declare one of
// these in a file of its own and register it there.
type client struct {
	id, title string

	// places are the files outside projects, strongest first.
	places func(*loader) []place
	// projectPlaces have paths relative to a project's folder.
	projectPlaces []place
	// seeksAbove is true if project files are sought above the folder even outside a repository.
	seeksAbove bool
	// paths are endings that tell that a file is this client's, wherever it lies.
	paths []string

	format    document.Format
	tolerates document.FlawKind
	// serversKey holds the entries: by name, or with listed as a list of objects with a "name".
	serversKey string
	listed     bool
	// allOrNothing is true if one bad entry makes the client refuse the file.
	allOrNothing bool
	dialect      dialect
	variables    variables

	// environment is what a child inherits; nil means the client's whole environment.
	environment func(*entryReader) environment
	// startsIn is a child's folder where the entry names none; nil means the project, or WorkDir.
	startsIn func(*entryReader) string
	// noShims is true if the client cannot start .cmd files on Windows.
	noShims bool

	// otherProjects, if set, lists the folders beside WorkDir for which a file holds servers.
	otherProjects func(*source) []string

	// The hooks are optional, and run in this order.
	prepare     func(*source)         // before a file is read
	moreEntries func(*source) []group // entries outside serversKey, which come first
	reshape     func(*entryReader)    // before an entry is read
	finish      func(*entryReader)    // after it: the client's own rules, switches and approval
}

// dialect is how a client spells an entry. An empty key means that it has no such setting.
type dialect struct {
	typeKey string
	// types maps each accepted value of typeKey to a transport; the first for a transport is the one to write.
	types        []typeName
	typeRequired bool
	// commandList is true if "command" is one list, arguments included.
	commandList bool
	// scalars is true if env may hold numbers.
	scalars                    bool
	envKey, envFileKey, dirKey string
	urlKeys                    []string
	headersKey                 string
	// bareURL is the transport of a URL with no type; empty if the client refuses that.
	bareURL string
	// fallsBack is true if a refused HTTP request is tried again as SSE.
	fallsBack bool
	// urlWins is true if an entry with both a URL and a command is remote.
	urlWins bool
	// finishEnv, if set, gives an env value its final form.
	finishEnv func(expansion) string
	// offKey is "disabled" or "enabled".
	offKey string
	// timeoutKey sets the wait for a start, in timeoutUnit; a unit of 0 means text such as "30s".
	timeoutKey           string
	timeoutUnit, timeout time.Duration
}

type typeName struct{ name, transport string }

func (d dialect) transportOf(name string) (string, bool) {
	i := slices.IndexFunc(d.types, func(t typeName) bool { return t.name == name })
	if i < 0 {
		return "", false
	}
	return d.types[i].transport, true
}

func (d dialect) typeFor(transport string) string {
	if i := slices.IndexFunc(d.types, func(t typeName) bool { return t.transport == transport }); i >= 0 {
		return d.types[i].name
	}
	return ""
}

var clients []*client

func register(c *client) {
	clients = append(clients, c)
	slices.SortFunc(clients, func(a, b *client) int { return cmp.Compare(a.id, b.id) })
}

// Clients lists the names that select a client.
func Clients() []string {
	ids := make([]string, len(clients))
	for i, c := range clients {
		ids[i] = c.id
	}
	return ids
}

// Title is a client's name for people.
func Title(id string) string {
	if c, err := clientNamed(id); err == nil {
		return c.title
	}
	return id
}

// ClientID is the name in Clients for a client as a user may spell it, such as "VS Code".
func ClientID(name string) (string, error) {
	c, err := clientNamed(name)
	if err != nil {
		return "", err
	}
	return c.id, nil
}

func clientNamed(name string) (*client, error) {
	for _, c := range clients {
		if squash(name) == squash(c.id) || squash(name) == squash(c.title) {
			return c, nil
		}
	}
	return nil, fmt.Errorf("unknown client %q; use one of %s", name, strings.Join(Clients(), ", "))
}

var separators = strings.NewReplacer(" ", "", "\u00a0", "", "\t", "", "-", "", "_", "")

// squash makes spellings of one name equal.
func squash(name string) string { return strings.ToLower(separators.Replace(name)) }
