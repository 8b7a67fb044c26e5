package remedy

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
)

// setForClaudeCode plans to set a variable of Claude Code itself, in its
// settings. Reach says what else that affects.
func (c Case) setForClaudeCode(summary, reach, name, value string) (Plan, error) {
	path := c.claudeSettings(name)
	before, err := os.ReadFile(path)
	creates := errors.Is(err, fs.ErrNotExist)
	if err != nil && !creates {
		return Plan{}, err
	}
	after := fmt.Appendf(nil, "{\n  \"env\": {\n    %q: %q\n  }\n}\n", name, value)
	if !creates {
		if after, err = withVariable(before, name, value); err != nil {
			return Plan{}, needsYou("set %s to %q under env in %s yourself, as mcpx cannot edit it: %v", name, value, path, err)
		}
	}
	change := write(path, before, after)
	change.Creates = creates
	return Plan{Summary: fmt.Sprintf("%s in %s, which Claude Code applies to %s too", summary, path, reach), steps: []step{change}}, nil
}

// claudeSettings is the project's file that sets the variable, or else the
// user's, whose settings also outrank the environment.
func (c Case) claudeSettings(variable string) string {
	for _, name := range []string{"settings.local.json", "settings.json"} {
		path := filepath.Join(cmp.Or(c.Entry.Project, c.Entry.Launch().Dir), ".claude", name)
		settings, err := os.ReadFile(path)
		if err == nil && document.Edit(settings, document.JSON).Node(document.At("env", variable)).Str() != "" {
			return path
		}
	}
	return filepath.Join(c.Env.Folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json")
}

func withVariable(settings []byte, name, value string) ([]byte, error) {
	editor := document.Edit(settings, document.JSON)
	root := document.At()
	if env := root.In("env"); editor.Node(env).Is(document.Object) {
		editor.Set(env, name, value, "")
	} else {
		editor.Set(root, "env", document.Pairs{{Key: name, Value: value}}, "")
	}
	return editor.Bytes()
}
