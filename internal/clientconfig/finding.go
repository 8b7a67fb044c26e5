package clientconfig

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
	"github.com/mcpx-diag/mcpx/schema"
)

// Level says what a finding means for its server.
type Level int

// The levels.
const (
	// Info is worth showing, and no failure by itself.
	Info Level = iota
	// Degraded is a mistake that the server may survive.
	Degraded
	// Fatal means that the server cannot work in its client.
	Fatal
)

// Finding is one thing to say about a file or an entry. It holds no secret.
type Finding struct {
	// Code is empty for a mere remark.
	Code  schema.Code
	Level Level
	Text  string
	Path  string
	// Line and Column count from 1, and are 0 if the file could not be opened.
	Line, Column int

	// explains are the failures of a probe for which this finding is the better cause.
	explains []schema.Code
	// mend corrects the mistake, where there is one sure way.
	mend func(*document.Editor)
}

// String is the text behind "file:line:column".
func (f Finding) String() string {
	if f.Line == 0 {
		return f.Path + ": " + f.Text
	}
	return fmt.Sprintf("%s:%d:%d: %s", f.Path, f.Line, f.Column, f.Text)
}

// Event is the finding as a raw event with its code pinned.
func (f Finding) Event(proxy, server, client string) schema.Event {
	labels := map[string]string{"file": f.Path}
	if f.Line > 0 {
		labels["line"], labels["column"] = strconv.Itoa(f.Line), strconv.Itoa(f.Column)
	}
	return schema.Event{
		Proxy: proxy, Server: server, Client: client, Kind: schema.KindFailure, Phase: "config",
		Code: f.Code, Message: f.String(), Survived: f.Level != Fatal, Labels: labels,
	}
}

func (f *Finding) explaining(codes ...[]schema.Code) *Finding {
	f.explains = slices.Concat(codes...)
	return f
}

func (f *Finding) mendedBy(mend func(*document.Editor)) { f.mend = mend }

func firstFatal(findings []Finding) (Finding, bool) {
	if i := slices.IndexFunc(findings, func(f Finding) bool { return f.Level == Fatal }); i >= 0 {
		return findings[i], true
	}
	return Finding{}, false
}

const (
	codeParse      schema.Code = "MCPX_CONFIG_PARSE_ERROR"
	codeInvalid    schema.Code = "MCPX_CONFIG_INVALID_ENTRY"
	codeHasArgs    schema.Code = "MCPX_CONFIG_COMMAND_HAS_ARGS"
	codeUnexpanded schema.Code = "MCPX_CONFIG_UNEXPANDED_PATH"
	codeSecret     schema.Code = "MCPX_CONFIG_MISSING_SECRET"
	codeDeprecated schema.Code = "MCPX_CONFIG_DEPRECATED_FIELD"
	codePolicy     schema.Code = "MCPX_CONFIG_BLOCKED_BY_POLICY"
	codeCwd        schema.Code = "MCPX_STDIO_CWD_MISSING"
	codeRunFlags   schema.Code = "MCPX_DOCKER_RUN_FLAGS"
)

// What a probe may see when a value is wrong.
var (
	wordlessFailures   = []schema.Code{"MCPX_STDIO_EXIT_NONZERO", "MCPX_STDIO_EXIT_BEFORE_INITIALIZE", "MCPX_UNKNOWN_UNCLASSIFIED"}
	vagueFailures      = append([]schema.Code{"MCPX_RUNTIME_CRASH", "MCPX_RUNTIME_BAD_ARGUMENTS"}, wordlessFailures...)
	credentialFailures = []schema.Code{
		codeSecret, "MCPX_RUNTIME_BACKEND_AUTH", "MCPX_HTTP_400", "MCPX_HTTP_401", "MCPX_HTTP_403",
	}
	pathFailures = []schema.Code{
		codeUnexpanded, "MCPX_RUNTIME_ENTRY_MISSING", "MCPX_RUNTIME_FILE_ACCESS", "MCPX_DOCKER_MOUNT_INVALID",
	}
	addressFailures = []schema.Code{"MCPX_HTTP_DNS_FAILED", "MCPX_HTTP_404", "MCPX_NETWORK_OFFLINE"}
)
