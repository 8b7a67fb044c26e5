package notify

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// These keep a message short enough to read, and well inside Slack's own limit.
const (
	slackLines   = 20
	slackNames   = 8
	nameColumns  = 60
	causeColumns = 300
)

// slackEscapes disarms links and mentions such as <!channel>. Turning mrkdwn off does the rest.
var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func slackBody(changes []schema.StateChange) ([]byte, error) {
	var lines []string
	groups := groupAlike(changes)
	for _, group := range groups[:min(len(groups), slackLines)] {
		lines = append(lines, slackLine(group))
	}
	if more := len(groups) - slackLines; more > 0 {
		lines = append(lines, fmt.Sprintf("… and %d more kinds of change; see mcpx-report", more))
	}
	return json.Marshal(map[string]any{
		"text":   slackEscapes.Replace(strings.Join(lines, "\n")),
		"mrkdwn": false, "unfurl_links": false, "unfurl_media": false,
	})
}

// groupAlike joins changes to the same status and code, and keeps each server's own in order.
func groupAlike(changes []schema.StateChange) (groups [][]schema.StateChange) {
	type outcome struct {
		status schema.Status
		code   schema.Code
	}
	// Both count from 1, so that 0 is none.
	groupOf, latestOf := map[outcome]int{}, map[view.Name]int{}
	for _, change := range changes {
		like, name := outcome{change.Status, change.Code}, view.Name{Proxy: change.Proxy, Server: change.Server}
		if groupOf[like] <= latestOf[name] {
			groups = append(groups, nil)
			groupOf[like] = len(groups)
		}
		latestOf[name] = groupOf[like]
		groups[groupOf[like]-1] = append(groups[groupOf[like]-1], change)
	}
	return groups
}

var headlines = map[schema.Status]string{
	schema.StatusFailing: "🔴 Failing", schema.StatusNeedsUser: "🟡 Needs you", schema.StatusDegraded: "🟡 Degraded",
	schema.StatusHealthy: "🟢 Recovered", schema.StatusRemoved: "⚪ Removed", schema.StatusUnknown: "⚪ Unknown",
}

func slackLine(group []schema.StateChange) string {
	var names []string
	for _, change := range group[:min(len(group), slackNames)] {
		names = append(names, fmt.Sprintf("%s (%s)", short(change.Server, nameColumns), short(change.Proxy, nameColumns)))
	}
	first := group[0]
	line := headlines[first.Status] + ": " + strings.Join(names, ", ")
	if more := len(group) - slackNames; more > 0 {
		line += fmt.Sprintf(" and %d more", more)
	}
	if first.Code == "" {
		return line
	}
	cause := first.Cause
	for _, change := range group {
		if change.Cause != first.Cause {
			entry, _ := schema.Get(first.Code)
			cause = entry.UserMessage
			break
		}
	}
	return fmt.Sprintf("%s\n    %s: %s", line, short(string(first.Code), nameColumns), short(cause, causeColumns))
}

func short(text string, columns int) string { return render.Truncate(render.Line(text), columns) }
