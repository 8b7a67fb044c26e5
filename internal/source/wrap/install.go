package wrap

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/fileedit"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/wrapline"
)

// Setup says which entries get the wrapper, or lose it.
type Setup struct {
	Dir   datadir.Dir
	Files []clientconfig.File
	// Servers narrows the entries by name.
	Servers []string
	// Shared includes files that are not the user's alone, such as a project's.
	Shared    bool
	Uninstall bool
}

// Plan is what a Setup would do. Making one changes nothing.
type Plan struct {
	Entries []Outcome `json:"servers"`
	Edits   []*Edit   `json:"files"`
	// Unread holds the mistakes in files that were left alone for them.
	Unread []string `json:"unread,omitempty"`

	dir    datadir.Dir
	binary wrapline.Binary
	// hadNoArgs is what addedArgs will hold.
	hadNoArgs map[string]bool
}

// addedArgs notes the entries that got their list of arguments from the
// wrapper, so that its removal can give the file its old bytes back.
func addedArgs(dir datadir.Dir) datadir.Record[map[string]bool] {
	return datadir.Record[map[string]bool]{Path: dir.Private("wrapped.json"), Version: 1}
}

// Outcome is what becomes of one entry.
type Outcome struct {
	Server string `json:"server"`
	Proxy  string `json:"proxy"`
	Client string `json:"client"`
	Path   string `json:"path"`
	// Action is "wrap", "unwrap" or "skip".
	Action string `json:"action"`
	Note   string `json:"note,omitempty"`
}

// Edit is the change to one file.
type Edit struct {
	Path string `json:"path"`
	// Preview is a diff with secrets masked.
	Preview string `json:"preview"`

	before, after []byte
}

// Plan works the edits out.
func (s Setup) Plan() (*Plan, error) {
	plan := &Plan{Entries: []Outcome{}, Edits: []*Edit{}, dir: s.Dir, hadNoArgs: map[string]bool{}}
	noted, err := addedArgs(s.Dir).Load()
	if err != nil {
		return nil, err
	}
	maps.Copy(plan.hadNoArgs, noted)
	if !s.Uninstall {
		if plan.binary, err = wrapline.Lasting(s.Dir); err != nil {
			return nil, err
		}
	}
	var secrets []string
	for _, file := range s.Files {
		if finding, broken := file.Fatal(); broken {
			plan.Unread = append(plan.Unread, finding.String())
			continue
		}
		for _, entry := range file.Entries {
			secrets = append(secrets, entry.Secrets...)
			if len(s.Servers) > 0 && !slices.Contains(s.Servers, entry.Name) {
				continue
			}
			if err := s.planEntry(plan, entry); err != nil {
				return nil, fmt.Errorf("cannot edit %q in %s: %w", entry.Name, entry.Path, err)
			}
		}
	}
	for _, name := range s.Servers {
		if len(plan.Unread) == 0 && !slices.ContainsFunc(plan.Entries, func(o Outcome) bool { return o.Server == name }) {
			return nil, fmt.Errorf("no config has a server named %q; 'mcpx doctor' lists them", name)
		}
	}
	for _, edit := range plan.Edits {
		edit.Preview = fileedit.Diff(edit.Path, edit.before, edit.after, secrets)
	}
	return plan, nil
}

func (s Setup) planEntry(plan *Plan, entry clientconfig.Entry) error {
	outcome := Outcome{Server: entry.Name, Proxy: entry.Proxy, Client: entry.Client, Path: entry.Path, Action: "unwrap"}
	command, args := entry.Command, entry.Args
	line := wrapline.Line{
		Binary: plan.binary.Path, Data: wrapline.DataFlag(s.Dir), Server: entry.Name, Proxy: entry.Proxy, Command: command, Args: args,
	}
	if !s.Uninstall {
		outcome.Action = "wrap"
		command, args = line.Words()
		if entry.Scope == clientconfig.ScopeProject {
			outcome.Note = "this writes paths of this machine into a project's file"
		}
	}
	if why := s.whySkip(entry, line); why != "" {
		outcome.Action, outcome.Note = "skip", why
	} else if err := plan.change(entry, command, args); err != nil {
		return err
	}
	plan.Entries = append(plan.Entries, outcome)
	return nil
}

func (s Setup) whySkip(entry clientconfig.Entry, line wrapline.Line) string {
	finding, broken := entry.Fatal()
	was := cmp.Or(entry.Wrapped, &wrapline.Line{})
	switch {
	case s.Uninstall && entry.Wrapped == nil:
		return "it is not wrapped"
	case s.Uninstall:
		return ""
	case broken:
		return "mend it first: " + finding.Text
	case entry.Transport != probe.Stdio || entry.Command == "":
		return "it is no stdio server"
	case was.Binary == line.Binary && was.Data == line.Data && was.Proxy == line.Proxy && was.Server == line.Server:
		return "it is wrapped already"
	case entry.Disabled != "" && len(s.Servers) == 0:
		return entry.Disabled
	case entry.Scope != clientconfig.ScopeUser && entry.Scope != clientconfig.ScopeLocal && !s.Shared:
		return fmt.Sprintf("it is in a %s file, which others may share; name it to wrap it", entry.Scope)
	}
	return ""
}

func (p *Plan) change(entry clientconfig.Entry, command string, args []string) (err error) {
	at := slices.IndexFunc(p.Edits, func(e *Edit) bool { return e.Path == entry.Path })
	if at < 0 {
		content, err := os.ReadFile(entry.Path)
		if err != nil {
			return err
		}
		at, p.Edits = len(p.Edits), append(p.Edits, &Edit{Path: entry.Path, before: content, after: content})
	}
	edit, name := p.Edits[at], entry.Proxy+"\n"+entry.Name
	changes := []clientconfig.Change{clientconfig.SetCommandLine(command, args)}
	if entry.Wrapped == nil {
		trimmed, _ := entry.Edit(edit.after, clientconfig.DropEmptyArgs) // the edit below fails alike
		p.hadNoArgs[name] = len(entry.Args) == 0 && bytes.Equal(trimmed, edit.after)
	} else if p.hadNoArgs[name] {
		changes = append(changes, clientconfig.DropEmptyArgs)
	}
	edit.after, err = entry.Edit(edit.after, changes...)
	return err
}

// Apply makes the edits. What a client has saved to a file meanwhile is kept.
func (p *Plan) Apply(ctx context.Context) error {
	inUse := slices.ContainsFunc(p.Entries, func(o Outcome) bool { return o.Action == "wrap" })
	if _, err := os.Stat(p.binary.Path); inUse || err == nil {
		if err := p.binary.Install(); err != nil {
			return err
		}
	}
	if inUse {
		if err := p.dir.Create(); err != nil {
			return err
		}
		if err := addedArgs(p.dir).Save(p.hadNoArgs); err != nil {
			return err
		}
	}
	for _, edit := range p.Edits {
		err := fileedit.Update(ctx, p.dir, edit.Path, func(current []byte) ([]byte, error) {
			return fileedit.Merge(edit.before, edit.after, current)
		})
		if err != nil {
			return fmt.Errorf("cannot edit %s: %w", edit.Path, err)
		}
	}
	return nil
}
