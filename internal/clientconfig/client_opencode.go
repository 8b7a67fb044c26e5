package clientconfig

import (
	"regexp"
	"slices"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
	"github.com/mcpx-diag/mcpx/internal/probe"
)

func init() {
	register(&client{
		id: "opencode", title: "OpenCode",
		places:        openCodePlaces,
		projectPlaces: []place{{path: "opencode.json"}, {path: "opencode.jsonc", variant: "jsonc", standsIn: true}},
		tolerates:     document.Comment | document.TrailingComma | document.ByteOrderMark | document.Empty,
		serversKey:    "mcp",
		allOrNothing:  true,
		dialect: dialect{
			typeKey: "type", types: []typeName{{"local", probe.Stdio}, {"remote", probe.HTTP}}, typeRequired: true,
			commandList: true, envKey: "environment", dirKey: "cwd", urlKeys: []string{"url"}, headersKey: "headers", fallsBack: true,
			offKey: "enabled", timeoutKey: "timeout", timeoutUnit: time.Millisecond,
		},
		variables: variables{pattern: regexp.MustCompile(`\{(?:env|file):[^{}]+\}`), resolve: prefixedOrFile, blanks: true, format: "{env:%s}"},
		reshape:   mergeOpenCodeLayers,
	})
}

func openCodePlaces(l *loader) []place {
	places := []place{userFile(l.env.inXDGConfig("opencode/opencode.json")), alternative(l.env.inXDGConfig("opencode/opencode.jsonc"), "jsonc")}
	custom := l.env.Getenv("OPENCODE_CONFIG")
	if custom != "" && !slices.ContainsFunc(places, func(p place) bool { return samePath(p.path, l.env.absolute(custom)) }) {
		places = append(places, alternative(l.env.absolute(custom), "custom"))
	}
	return places
}

// mergeOpenCodeLayers completes an entry with the keys that the user's earlier files give it.
func mergeOpenCodeLayers(r *entryReader) {
	var earlier []*document.Node
	for _, p := range openCodePlaces(r.loader) {
		if samePath(p.path, r.path) {
			break
		}
		earlier = append(earlier, r.settings(p.path, document.JSON).Get("mcp", r.entry.Name))
	}
	for _, base := range slices.Backward(earlier) {
		r.node = merge(r.node, base, r.key.Span)
	}
	if r.body = r.node; len(r.node.Items) == 1 && r.get("enabled") != nil {
		r.cannotKnow("it only switches a server that is defined elsewhere")
	}
}

// merge adds to over what only base has. That is placed at the given span, since it has none in this file.
func merge(over, base *document.Node, at document.Span) *document.Node {
	if !over.Is(document.Object) || !base.Is(document.Object) {
		return over
	}
	merged := *over
	merged.Items = nil
	for _, member := range over.Items {
		merged.Items = append(merged.Items, merge(member, base.Get(member.Key), at))
	}
	for _, member := range base.Members() {
		if over.Get(member.Key) == nil {
			merged.Items = append(merged.Items, moved(member, at))
		}
	}
	return &merged
}

func moved(n *document.Node, to document.Span) *document.Node {
	clone := &document.Node{Kind: n.Kind, Text: n.Text, Key: n.Key, Span: to, KeyAt: to}
	for _, item := range n.Items {
		clone.Items = append(clone.Items, moved(item, to))
	}
	return clone
}
