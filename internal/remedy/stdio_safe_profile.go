package remedy

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
	"github.com/mcpx-diag/mcpx/schema"
)

const (
	safeProfileKey = "stdio_safe_profile"
	prefixVariable = "CLAUDE_CODE_SHELL_PREFIX"
)

// A prefix may be there to audit or confine, so only a person takes it away.
func init() { declare(Remedy{Key: safeProfileKey, Plan: safeProfile, Explicit: true}) }

func safeProfile(_ context.Context, c Case) (Plan, error) {
	path := c.prefixSettings()
	before, err := os.ReadFile(path)
	creates := errors.Is(err, fs.ErrNotExist)
	if err != nil && !creates {
		return Plan{}, err
	}
	after := []byte("{\n  \"env\": {\n    \"" + prefixVariable + "\": \"\"\n  }\n}\n")
	if !creates {
		if after, err = withoutPrefix(before); err != nil {
			return Plan{}, needsYou("set %s to \"\" under env in %s yourself, as mcpx cannot edit it: %v", prefixVariable, path, err)
		}
	}
	change := write(path, before, after)
	change.Creates = creates
	return Plan{
		Summary: "switch " + prefixVariable + " off in " + path + ", for Claude Code's other servers and shell commands too",
		steps:   []step{change},
	}, nil
}

// prefixSettings is the project's file that sets the prefix, or else the
// user's, whose settings also outrank the environment.
func (c Case) prefixSettings() string {
	for _, name := range []string{"settings.local.json", "settings.json"} {
		path := filepath.Join(cmp.Or(c.Entry.Project, c.Entry.Launch().Dir), ".claude", name)
		settings, err := os.ReadFile(path)
		if err == nil && document.Edit(settings, document.JSON).Node(document.At("env", prefixVariable)).Str() == c.Entry.ShellPrefix {
			return path
		}
	}
	return filepath.Join(c.Env.Folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json")
}

// withoutPrefix empties the setting. Deleting it could uncover the same prefix in a weaker place.
func withoutPrefix(settings []byte) ([]byte, error) {
	editor := document.Edit(settings, document.JSON)
	root := document.At()
	if env := root.In("env"); editor.Node(env).Is(document.Object) {
		editor.Set(env, prefixVariable, "", "")
	} else {
		editor.Set(root, "env", document.Pairs{{Key: prefixVariable, Value: ""}}, "")
	}
	return editor.Bytes()
}

// noteProfile makes the safe profile a part of the server's state.
func (e *Engine) noteProfile(ctx context.Context, record *Record, on bool) error {
	if e.Bus == nil || record.FixerKey != safeProfileKey {
		return nil
	}
	step := bus.HealingStep{V: schema.Version, ID: bus.NewID(), Time: bus.Now(), Proxy: record.Proxy, Server: record.Server, SafeProfile: on}
	if on {
		step.Phase = "repaired"
	}
	_, err := e.Bus.Publish(context.WithoutCancel(ctx), bus.Healing.Subject(step.Proxy, step.Server), step)
	return err
}
