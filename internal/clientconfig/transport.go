package clientconfig

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/schema"
)

// role is what a key of an entry is for, whatever a client calls it.
type role string

const (
	roleCommand role = "command"
	roleArgs    role = "args"
	roleURL     role = "url"
	roleType    role = "type"
	roleEnv     role = "env"
	roleHeaders role = "headers"
	roleDir     role = "cwd"
)

var roles = map[string]role{
	"command": roleCommand, "cmd": roleCommand,
	"args": roleArgs, "arguments": roleArgs,
	"url": roleURL, "serverurl": roleURL, "httpurl": roleURL, "baseurl": roleURL, "uri": roleURL,
	"type": roleType, "transport": roleType, "transporttype": roleType, "protocol": roleType,
	"env": roleEnv, "envs": roleEnv, "environment": roleEnv,
	"headers": roleHeaders, "httpheaders": roleHeaders,
	"cwd": roleDir, "workingdir": roleDir, "workingdirectory": roleDir,
}

func roleOf(key string) role { return roles[squash(key)] }

const websocket = "ws"

// meantTransports reads a type in any client's spelling.
var meantTransports = map[string]string{
	"stdio": probe.Stdio, "local": probe.Stdio, "sse": probe.SSE,
	"http": probe.HTTP, "https": probe.HTTP, "streamablehttp": probe.HTTP, "streamable": probe.HTTP, "httpstream": probe.HTTP, "remote": probe.HTTP,
}

// keysFor are the client's own keys for a role, the usual one first.
func (r *entryReader) keysFor(of role) []string {
	keys := map[role][]string{
		roleCommand: {r.entry.layout.commandKey}, roleArgs: {"args"}, roleURL: r.dialect.urlKeys, roleType: {r.dialect.typeKey},
		roleEnv: {r.dialect.envKey}, roleHeaders: {r.dialect.headersKey}, roleDir: {r.dialect.dirKey},
	}[of]
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == "" })
}

func (r *entryReader) readTransport() {
	for _, member := range r.body.Members() {
		if of := roleOf(member.Key); of != "" && !slices.Contains(r.keysFor(of), member.Key) {
			r.foreign[of] = member
		}
	}
	for _, key := range r.dialect.urlKeys {
		if n := r.readString(key); n != nil && (n.Text != "" || r.words == nil) {
			r.url, r.entry.URL, r.entry.layout.urlKey = n, n.Text, key
		}
	}
	declared := r.readString(r.dialect.typeKey)
	transport, known := r.dialect.transportOf(declared.Str())
	switch {
	case r.words == nil && r.url == nil:
		r.refuseAimless()
	case declared != nil && !known:
		r.refuseType(declared)
	case transport == probe.Stdio && r.words == nil, transport != probe.Stdio && transport != "" && r.url == nil:
		r.refuse(declared, "%q is %q, which does not fit an entry with %s", declared.Key, declared.Text, r.aim()).mendedBy(r.retype(r.likelyTransport()))
	case transport == websocket:
		r.cannotKnow("mcpx does not speak WebSocket")
	case transport != "":
		r.entry.Transport = transport
	case r.dialect.typeRequired || r.words == nil && r.dialect.bareURL == "":
		likely := r.likelyTransport()
		r.refuse(cmp.Or(r.url, r.key), "%s skips an entry with %s and no %q; add %q: %q", r.client.title, r.aim(), r.dialect.typeKey, r.dialect.typeKey, r.typeName(likely)).
			mendedBy(r.retype(likely))
	case r.words != nil && (r.url == nil || !r.dialect.urlWins):
		r.entry.Transport = probe.Stdio
	default:
		r.entry.Transport = r.dialect.bareURL
	}
}

func (r *entryReader) aim() string {
	if r.words != nil {
		return "a command"
	}
	return "a URL"
}

// likelyTransport is what the entry's author meant, going by all that it holds.
func (r *entryReader) likelyTransport() string {
	said := meantTransports[squash(cmp.Or(r.get(r.dialect.typeKey), r.foreign[roleType]).Str())]
	switch {
	case r.words != nil && (r.url == nil || said == "" || said == probe.Stdio):
		return probe.Stdio
	case said == probe.SSE || said != probe.HTTP && endsInSSE(r.entry.URL):
		return probe.SSE
	}
	return probe.HTTP
}

func endsInSSE(address string) bool {
	path, _, _ := strings.Cut(address, "?")
	return strings.HasSuffix(strings.TrimSuffix(path, "/"), "/sse")
}

// makeRemote turns an entry whose command is a URL into one of the remote kind.
func (r *entryReader) makeRemote(address string) func(*document.Editor) {
	body, transport := r.entry.layout.body, probe.HTTP
	if endsInSSE(address) {
		transport = probe.SSE
	}
	retype := r.retype(transport)
	return func(e *document.Editor) {
		e.Rename(body, r.entry.layout.commandKey, r.dialect.urlKeys[0])
		if r.get("args") != nil {
			e.Delete(body, "args")
		}
		if r.dialect.typeKey != "" {
			retype(e)
		}
	}
}

func (r *entryReader) typeName(transport string) string {
	return cmp.Or(r.dialect.typeFor(transport), r.dialect.typeFor(probe.HTTP))
}

func (r *entryReader) retype(transport string) func(*document.Editor) {
	body, key, name, foreign := r.entry.layout.body, r.dialect.typeKey, r.typeName(transport), r.foreign[roleType]
	return func(e *document.Editor) {
		if foreign.Is(document.String) && e.Node(body.In(key)) == nil {
			e.Rename(body, foreign.Key, key)
		}
		e.Set(body, key, name, "")
	}
}

func (r *entryReader) refuseType(declared *document.Node) {
	likely := r.likelyTransport()
	said := "this value"
	if len(declared.Text) < 20 {
		said = fmt.Sprintf("%q", declared.Text)
	}
	finding := r.refuse(declared, "%s does not know %s as a %q; it would be %q", r.client.title, said, declared.Key, r.typeName(likely))
	if meantTransports[squash(declared.Text)] != "" {
		finding.mendedBy(r.retype(likely))
	}
}

// refuseAimless deals with an entry in which the client finds neither command nor URL.
func (r *entryReader) refuseAimless() {
	_, refused := firstFatal(r.entry.Findings)
	switch url := r.foreign[roleURL]; {
	case refused || len(r.entry.NotChecked) > 0 || r.entry.Disabled != "" || r.foreign[roleCommand] != nil:
	case url != nil && len(r.dialect.urlKeys) == 0:
		finding := r.refuse(keyOf(url), "%s takes only commands in this file; add the URL as a connector, or start it through mcp-remote", r.client.title)
		if headers := r.foreign[roleHeaders]; url.Is(document.String) && headers == nil {
			finding.mendedBy(r.bridge(url))
		}
	case url != nil:
	case r.foreign[roleType].Is(document.Object) && looksLikeEntry(r.foreign[roleType]):
		body, key := r.entry.layout.body, r.foreign[roleType].Key
		r.refuse(keyOf(r.foreign[roleType]), "%s wants these settings in the entry itself, not inside %q", r.client.title, key).
			mendedBy(func(e *document.Editor) { e.Hoist(body, key) })
	case len(r.dialect.urlKeys) == 0:
		r.refuse(r.key, `the entry has no "command"`)
	default:
		r.refuse(r.key, `the entry has neither "command" nor %q`, r.dialect.urlKeys[0])
	}
}

// bridge turns a URL entry into a command that reaches the URL.
func (r *entryReader) bridge(url *document.Node) func(*document.Editor) {
	entry, declared := r.entry, r.foreign[roleType]
	return func(e *document.Editor) {
		e.Rename(entry.layout.body, url.Key, "command")
		SetCommandLine("npx", []string{"-y", "mcp-remote", url.Text})(entry, e)
		if declared != nil {
			e.Delete(entry.layout.body, declared.Key)
		}
	}
}

// checkForeignKeys reports the settings that the client overlooks because it spells them otherwise.
func (r *entryReader) checkForeignKeys() {
	body := r.entry.layout.body
	for _, member := range r.body.Members() {
		of := roleOf(member.Key)
		own := r.keysFor(of)
		switch {
		case of == "" && member.Get("command").Is(document.String) && member.Get("args") != nil:
			r.note(codeInvalid, Degraded, keyOf(member), "%q looks like another server, which %s ignores inside this one; is a closing brace misplaced?", member.Key, r.client.title)
		case r.foreign[of] != member:
		case of == roleDir && len(own) == 0 && r.isStdio():
			r.noteIgnoredDir(member)
		case len(own) == 0 || slices.ContainsFunc(own, func(key string) bool { return r.get(key) != nil }):
		case of == roleType && (r.entry.Transport == "" || r.entry.Transport == r.likelyTransport() || r.dialect.fallsBack):
		case of == roleType:
			r.note(codeInvalid, Degraded, keyOf(member), "%s ignores %q; its key is %q", r.client.title, member.Key, own[0]).
				explaining([]schema.Code{"MCPX_PROTOCOL_TRANSPORT_MISMATCH"}).mendedBy(r.retype(r.likelyTransport()))
		default:
			level := Degraded
			if r.words == nil && r.url == nil && (of == roleCommand || of == roleURL) {
				level = Fatal
			}
			r.note(codeInvalid, level, keyOf(member), "%s ignores %q; its key is %q", r.client.title, member.Key, own[0]).
				explaining(vagueFailures, credentialFailures, pathFailures).
				mendedBy(func(e *document.Editor) { e.Rename(body, member.Key, own[0]) })
		}
	}
}

func (r *entryReader) noteIgnoredDir(dir *document.Node) {
	causes := []schema.Code{"MCPX_RUNTIME_ENTRY_MISSING", schema.STDIOSpawnENOENT}
	folder := r.env.absolute(r.expandTilde(r.expand(dir.Text).text))
	if !exists(folder) {
		if command := r.entry.Command; r.isAbs(command) || !strings.ContainsAny(command, `/\`) {
			causes = causes[:1]
		}
		r.note(codeCwd, Info, keyOf(dir), "%s ignores %q, and the folder that it names does not exist", r.client.title, dir.Key).explaining(causes)
		return
	}
	finding := r.note(codeInvalid, Info, keyOf(dir), "%s ignores %q, so relative paths do not start there; make them absolute", r.client.title, dir.Key)
	finding.explaining(causes[:1])
	for i, word := range r.words {
		if path := filepath.Join(folder, word.Text); (i > 0 || strings.ContainsAny(word.Text, `/\`)) && !r.isAbs(word.Text) && isFile(path) {
			finding.explaining(causes).mendedBy(r.replace(word, path))
			return
		}
	}
}
