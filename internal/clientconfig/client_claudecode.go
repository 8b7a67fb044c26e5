package clientconfig

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
	"github.com/mcpx-diag/mcpx/internal/probe"
)

func init() {
	register(&client{
		id: "claude-code", title: "Claude Code",
		places: claudePlaces,
		projectPlaces: []place{
			{path: ".claude/.mcp.json", variant: "misplaced", serversBelong: ".mcp.json in the project's folder"},
			{path: ".claude/settings.json", variant: "settings", serversBelong: ".mcp.json"},
			{path: ".claude/settings.local.json", variant: "local-settings", serversBelong: ".mcp.json"},
			{path: ".mcp.json"},
		},
		seeksAbove: true,
		paths:      []string{".claude.json", "managed-mcp.json"},
		serversKey: "mcpServers",
		dialect: dialect{
			typeKey: "type",
			types:   []typeName{{"stdio", probe.Stdio}, {"http", probe.HTTP}, {"streamable-http", probe.HTTP}, {"sse", probe.SSE}, {"ws", websocket}},
			envKey:  "env", urlKeys: []string{"url"}, headersKey: "headers", timeout: 30 * time.Second,
		},
		variables:     variables{pattern: braced, resolve: claudeVariable, format: "${%s}"},
		environment:   claudeEnvironment,
		startsIn:      func(r *entryReader) string { return r.env.WorkDir },
		prepare:       applyClaudeSettings,
		moreEntries:   claudeLocalScope,
		finish:        finishClaudeEntry,
		otherProjects: claudeOtherProjects,
	})
}

func claudeFolder(e Env) string { return e.Folder("CLAUDE_CONFIG_DIR", ".claude") }

// claudeState is the file in which Claude Code keeps the user's servers and what it knows of each project.
func claudeState(e Env) string {
	return filepath.Join(cmp.Or(e.Getenv("CLAUDE_CONFIG_DIR"), e.Home), ".claude.json")
}

func claudeManaged(e Env, name string) string {
	return filepath.Join(e.system("/etc/claude-code", "/Library/Application Support/ClaudeCode", `C:\Program Files\ClaudeCode`), name)
}

func claudePlaces(l *loader) []place {
	return append([]place{
		{path: claudeManaged(l.env, "managed-mcp.json"), scope: ScopeManaged, variant: "managed"},
		userFile(claudeState(l.env)),
		{path: filepath.Join(claudeFolder(l.env), "settings.json"), scope: ScopeUser, variant: "settings", serversBelong: claudeState(l.env)},
		{path: filepath.Join(claudeFolder(l.env), ".mcp.json"), scope: ScopeUser, variant: "misplaced", serversBelong: claudeState(l.env)},
	}, claudePlugins(l)...)
}

// claudePlugins are the files of the installed plugins that the user has switched on.
func claudePlugins(l *loader) (places []place) {
	enabled := l.settings(filepath.Join(claudeFolder(l.env), "settings.json"), document.JSON).Get("enabledPlugins")
	installed := l.settings(filepath.Join(claudeFolder(l.env), "plugins", "installed_plugins.json"), document.JSON)
	for _, plugin := range installed.Get("plugins").Members() {
		install := plugin
		if installs := plugin.Elements(); len(installs) > 0 {
			install = installs[0]
		}
		root := install.Get("installPath").Str()
		if root == "" || !enabled.Get(plugin.Key).Equals(true) {
			continue
		}
		path := filepath.Join(root, ".claude-plugin", "plugin.json")
		if servers := l.settings(path, document.JSON).Get("mcpServers"); !servers.Is(document.Object) {
			path = filepath.Join(root, cmp.Or(servers.Str(), ".mcp.json"))
		}
		name, _, _ := strings.Cut(plugin.Key, "@")
		places = append(places, place{path: path, scope: ScopePlugin, variant: "plugin-" + name, plugin: name, pluginRoot: root})
	}
	return places
}

func claudeVariable(s *source, inner string) resolution {
	switch {
	case s.plugin != "" && inner == "CLAUDE_PLUGIN_ROOT":
		return known(s.pluginRoot)
	case s.plugin != "" && inner == "CLAUDE_PROJECT_DIR":
		return known(s.env.WorkDir)
	case s.plugin != "" && (inner == "CLAUDE_PLUGIN_DATA" || strings.HasPrefix(inner, "user_config.")):
		return resolution{unknown: "only Claude Code knows ${" + inner + "}"}
	}
	return shellStyle(s, inner)
}

func claudeEnvironment(r *entryReader) environment {
	child := r.vars.filter(func(name string) bool { return !strings.HasPrefix(name, "OTEL_") })
	if r.vars.get("CLAUDE_CODE_MCP_ALLOWLIST_ENV") == "1" {
		child = sdkEnvironment(r)
	}
	child.set("CLAUDECODE", "1")
	child.set("CLAUDE_PROJECT_DIR", r.env.WorkDir)
	return child
}

// claudeProjects are the records that state holds of the folder where Claude Code runs.
func (s *source) claudeProjects(state *document.Node) (records []*document.Node) {
	if s.env.WorkDir == "" {
		return nil
	}
	for _, folder := range slices.Compact([]string{s.env.WorkDir, repositoryOf(s.env.WorkDir)}) {
		for _, spelling := range []string{folder, filepath.ToSlash(folder), canonical(folder)} {
			if record := state.Get("projects", spelling); record != nil {
				records = append(records, record)
				break
			}
		}
	}
	return records
}

func (s *source) claudeRecords() []*document.Node {
	return s.claudeProjects(s.settings(claudeState(s.env), document.JSON))
}

func claudeLocalScope(s *source) (groups []group) {
	if filepath.Base(s.path) != ".claude.json" {
		return nil
	}
	for _, record := range s.claudeProjects(s.doc.Root) {
		local := s.group("projects", record.Key, "mcpServers")
		local.project = filepath.FromSlash(record.Key)
		if s.scope == ScopeUser { // a copy of the file elsewhere is no more trusted than its folder
			local.scope = ScopeLocal
		}
		groups, s.projects = append(groups, local), append(s.projects, local.project)
	}
	return groups
}

func claudeOtherProjects(s *source) (folders []string) {
	if filepath.Base(s.path) != ".claude.json" {
		return nil
	}
	here := s.claudeProjects(s.doc.Root)
	for _, record := range s.doc.Root.Get("projects").Members() {
		folder := filepath.FromSlash(record.Key)
		if len(record.Get("mcpServers").Members()) > 0 && !slices.Contains(here, record) && filepath.IsAbs(folder) && exists(folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

func finishClaudeEntry(r *entryReader) {
	if r.plugin != "" {
		r.entry.Name = "plugin:" + r.plugin + ":" + r.entry.Name
	}
	if slices.Contains([]string{"workspace", "claude-in-chrome", "computer-use", "Claude Preview", "Claude Browser"}, r.entry.Name) {
		r.refuse(r.key, "Claude Code reserves the name %q and skips the entry; rename it", r.entry.Name)
	}
	if helper := r.get("headersHelper"); helper != nil {
		r.entry.indirect[helper.Key] = helper.Text
		r.cannotKnow("its headers come from a headersHelper command, which only Claude Code runs")
	}
	if wait, err := strconv.ParseInt(r.vars.get("MCP_TIMEOUT"), 10, 32); err == nil && wait > 0 {
		r.entry.Timeout = time.Duration(wait) * time.Millisecond
	}
	if r.isStdio() {
		r.entry.ShellPrefix = r.vars.get("CLAUDE_CODE_SHELL_PREFIX")
	}
	for _, record := range r.claudeRecords() {
		if lists(record, "disabledMcpServers", r.entry.Name) {
			r.disable("switched off for this project with /mcp")
		}
		if r.entry.Scope == ScopeProject && r.variant == "" && record.Get("mcpServers", r.entry.Name) != nil {
			r.disable("%s", shadowedBy(ScopeLocal, claudeState(r.env)))
			r.entry.Proxy = strings.TrimSuffix(r.entry.Proxy, "@shadowed") + "@shadowed"
		}
	}
	applyClaudeApproval(r)
	applyClaudePolicy(r)
}

func lists(settings *document.Node, key, name string) bool {
	return slices.Contains(settings.Get(key).Strings(), name)
}
