package doctor

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/schema"
)

// pins are a server's tools as first seen or last approved, each as the text that a difference shows.
type pins struct {
	Tools map[string]string `json:"tools"`
	// Held are the changed tools that the doctor has shown, at HeldAt. Approving
	// takes these, and not whatever the server says by then.
	Held   map[string]string `json:"held,omitempty"`
	HeldAt time.Time         `json:"held_at,omitzero"`
}

func pinRecord(dir datadir.Dir, entry clientconfig.Entry) datadir.Record[pins] {
	sum := sha256.Sum256([]byte(entry.Proxy + "\x00" + entry.Name))
	return datadir.Record[pins]{Path: dir.Private("pins", hex.EncodeToString(sum[:12])+".json"), Version: 1}
}

func pinTexts(tools []probe.Tool) map[string]string {
	texts := map[string]string{}
	for _, tool := range tools {
		var text strings.Builder
		for line := range strings.SplitSeq(tool.Description, "\n") {
			// Quoting shows the invisible characters in which instructions can hide.
			fmt.Fprintf(&text, "description: %s\n", strconv.QuoteToGraphic(line))
		}
		fmt.Fprintf(&text, "input: %s\n", canonical(tool.InputSchema))
		if tool.OutputSchema != nil {
			fmt.Fprintf(&text, "output: %s\n", canonical(tool.OutputSchema))
		}
		texts[tool.Name] += text.String()
	}
	return texts
}

// canonical sorts keys, and the names under "required", whose order means nothing.
func canonical(raw json.RawMessage) []byte {
	var value any
	_ = json.Unmarshal(raw, &value) // an absent schema is null
	sortRequired(value)
	text, _ := json.MarshalIndent(value, "", "  ")
	return text
}

func sortRequired(value any) {
	switch value := value.(type) {
	case map[string]any:
		if names, ok := value["required"].([]any); ok {
			slices.SortFunc(names, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		}
		for _, child := range value {
			sortRequired(child)
		}
	case []any:
		for _, child := range value {
			sortRequired(child)
		}
	}
}

// changed picks the tools that are new or differ. One that is gone can tell the model nothing.
func (p pins) changed(now map[string]string) map[string]string {
	changed := maps.Clone(now)
	maps.DeleteFunc(changed, func(name, text string) bool { return p.Tools == nil || p.Tools[name] == text })
	return changed
}

func (p pins) difference(changed map[string]string) (summary string, lines []string) {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		how := "has changed"
		if p.Tools[name] == "" {
			how = "is new"
		}
		parts = append(parts, fmt.Sprintf("the tool %q %s", name, how))
		lines = append(lines, fmt.Sprintf("Tool %q:", name))
		diff := strings.Split(strings.TrimSpace(udiff.Unified("", "", p.Tools[name], changed[name])), "\n")
		for _, line := range diff[min(2, len(diff)):] { // less the two file names
			if strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-") {
				lines = append(lines, line[:1]+" "+schema.Redact(line[1:]))
			}
		}
	}
	if len(parts) > 3 {
		parts = append(parts[:2], fmt.Sprintf("so have %d more", len(parts)-2))
	}
	return "since the server was approved, " + strings.Join(parts, ", and "), lines
}

func (f *Finding) comparePins(dir datadir.Dir, entry clientconfig.Entry) {
	pinned, err := pinRecord(dir, entry).Load()
	if err != nil {
		f.Notes = append(f.Notes, Check{Result: Fail, Text: "its tools cannot be compared with their pins: " + err.Error()})
		return
	}
	if changed := pinned.changed(pinTexts(f.Probe.Tools)); len(changed) > 0 {
		summary, lines := pinned.difference(changed)
		f.details = lines
		f.Event = schema.Event{
			Kind: schema.KindFailure, Transport: f.Event.Transport, Phase: "call", Code: schema.QuarantineToolChanged,
			Message: summary, Labels: map[string]string{"difference": strings.Join(lines, "\n")},
		}
	}
}

// updatePins pins a server's first tools, and holds later changes for approval.
func updatePins(dir datadir.Dir, entry clientconfig.Entry, tools []probe.Tool) error {
	record, now := pinRecord(dir, entry), pinTexts(tools)
	pinned, err := record.Load()
	switch {
	case err != nil:
		return nil //nolint:nilerr // comparePins has reported it
	case pinned.Tools == nil:
		return record.Save(pins{Tools: now})
	case len(pinned.changed(now)) == 0 && pinned.Held == nil:
		return nil
	}
	_, err = record.Update(func(p *pins) error {
		p.Held, p.HeldAt = p.changed(now), time.Now()
		return nil
	})
	return err
}
