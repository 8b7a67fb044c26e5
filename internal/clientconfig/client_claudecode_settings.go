package clientconfig

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
)

// settingsFile is a file of settings that a client consults.
type settingsFile struct {
	*document.Node
	path string
	// untrusted marks a file of a project that the user has not trusted. It may
	// forbid, and never allow: it came with the repository.
	untrusted bool
}

// claudeLayers are the settings in force, weakest first.
func (s *source) claudeLayers() []settingsFile {
	trusted := slices.ContainsFunc(s.claudeRecords(), func(record *document.Node) bool { return record.Get("hasTrustDialogAccepted").Equals(true) })
	layers := []settingsFile{{path: filepath.Join(claudeFolder(s.env), "settings.json")}}
	if s.env.WorkDir != "" {
		for _, folder := range slices.Compact([]string{repositoryOf(s.env.WorkDir), cmp.Or(s.project, s.env.WorkDir), s.env.WorkDir}) {
			for _, name := range []string{"settings.json", "settings.local.json"} {
				if path := filepath.Join(folder, ".claude", name); path != layers[0].path {
					// Trust in a folder does not reach a file that was found above its repository.
					layers = append(layers, settingsFile{path: path, untrusted: !trusted || !within(folder, repositoryOf(s.env.WorkDir))})
				}
			}
		}
	}
	layers = append(layers, settingsFile{path: claudeManaged(s.env, "managed-settings.json")})
	for i := range layers {
		layers[i].Node = s.settings(layers[i].path, document.JSON)
	}
	return layers
}

// applyClaudeSettings gives Claude Code the variables that its settings define.
func applyClaudeSettings(s *source) {
	s.layers = s.claudeLayers()
	for _, layer := range s.layers {
		for _, variable := range layer.Get("env").Members() {
			if !layer.untrusted && isScalar(variable) {
				s.vars.set(variable.Key, variable.Text)
			}
		}
	}
}

func applyClaudeApproval(r *entryReader) {
	if r.entry.Scope != ScopeProject || filepath.Base(r.path) != ".mcp.json" {
		return
	}
	layers := slices.Clone(r.layers)
	for _, record := range r.claudeRecords() {
		layers = append(layers, settingsFile{Node: record, path: claudeState(r.env)})
	}
	for _, layer := range layers {
		if lists(layer.Node, "disabledMcpjsonServers", r.entry.Name) {
			r.disable("rejected by disabledMcpjsonServers in %s", layer.path)
		}
		if !layer.untrusted && (layer.Get("enableAllProjectMcpServers").Equals(true) || lists(layer.Node, "enabledMcpjsonServers", r.entry.Name)) {
			r.entry.NeedsApproval = false
		}
	}
}

func applyClaudePolicy(r *entryReader) {
	if managed := claudeManaged(r.env, "managed-mcp.json"); r.entry.Scope != ScopeManaged && r.env.Home != "" && exists(managed) {
		r.note(codePolicy, Fatal, r.key, "Claude Code loads only the servers of %s", managed)
		return
	}
	var allowed []*document.Node
	allowList := ""
	for _, layer := range r.layers {
		if slices.ContainsFunc(layer.Get("deniedMcpServers").Elements(), r.matchesRule) {
			r.note(codePolicy, Fatal, r.key, "deniedMcpServers in %s forbids this server", layer.path)
			return
		}
		if rules := layer.Get("allowedMcpServers"); rules.Is(document.Array) && !layer.untrusted {
			allowed, allowList = append(allowed, rules.Items...), layer.path
		}
	}
	// Once a list has rules for commands, or for URLs, a name alone no longer admits a server of that kind.
	kind := "serverUrl"
	if r.isStdio() {
		kind = "serverCommand"
	}
	if exact := slices.DeleteFunc(slices.Clone(allowed), func(rule *document.Node) bool { return rule.Get(kind) == nil }); len(exact) > 0 {
		allowed = exact
	}
	if allowList != "" && !slices.ContainsFunc(allowed, r.matchesRule) {
		r.note(codePolicy, Fatal, r.key, "allowedMcpServers in %s does not list this server", allowList)
	}
}

func (r *entryReader) matchesRule(rule *document.Node) bool {
	target := r.entry.LaunchAsWritten()
	switch {
	case rule.Get("serverCommand") != nil:
		return slices.Equal(rule.Get("serverCommand").Strings(), append([]string{target.Command}, target.Args...))
	case rule.Get("serverUrl") != nil:
		pattern := strings.ReplaceAll(regexp.QuoteMeta(rule.Get("serverUrl").Str()), `\*`, ".*")
		matched, _ := regexp.MatchString("(?i)^"+pattern+"$", target.URL)
		return matched && target.URL != ""
	}
	return cmp.Or(rule.Get("serverName").Str(), rule.Str()) == r.entry.Name
}
