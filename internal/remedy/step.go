package remedy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/atomicfile"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/fileedit"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/wrapline"
)

type stepKind string

const (
	kindWrite    stepKind = "write"
	kindChmod    stepKind = "chmod"
	kindSetAside stepKind = "set_aside"
	kindRun      stepKind = "run"
	kindCopyMcpx stepKind = "copy_mcpx"
)

// step is one change to the machine. Its exported fields go into the journal.
type step struct {
	Kind stepKind `json:"kind"`
	Path string   `json:"path,omitempty"`
	// Creates is true if a write makes the file.
	Creates bool        `json:"creates,omitempty"`
	OldMode fs.FileMode `json:"old_mode,omitempty"`
	NewMode fs.FileMode `json:"new_mode,omitempty"`
	// Aside is where Path was moved to.
	Aside string `json:"aside,omitempty"`
	// Cache is true if what takes Path's place can be fetched again, so that an undo may drop it.
	Cache   bool     `json:"cache,omitempty"`
	Command []string `json:"command,omitempty"`

	before, after []byte
	launch        probe.Target
	binary        wrapline.Binary
}

func write(path string, before, after []byte) step {
	return step{Kind: kindWrite, Path: path, before: before, after: after}
}

// run starts a program, with no shell, in the environment that the server gets.
func run(like probe.Target, command string, args ...string) step {
	like.Command, like.Args = command, args
	return step{Kind: kindRun, Command: append([]string{command}, args...), launch: like}
}

func (s step) String() string {
	switch s.Kind {
	case kindChmod:
		return fmt.Sprintf("chmod %s from %04o to %04o", s.Path, s.OldMode.Perm(), s.NewMode.Perm())
	case kindSetAside:
		return "set aside " + s.Path
	case kindRun:
		return "run " + strings.Join(s.Command, " ")
	case kindCopyMcpx:
		return "copy mcpx to " + s.Path
	}
	return "write " + s.Path
}

// apply has note put the step on record, as it will really be, before it changes anything.
func (s step) apply(ctx context.Context, dir datadir.Dir, note func(step) error) error {
	if s.Kind == kindWrite && !s.Creates {
		return fileedit.Update(ctx, dir, s.Path, func(current []byte) ([]byte, error) {
			// Fixes of other entries may have landed since the plan was made.
			merged, err := fileedit.Merge(s.before, s.after, current)
			if err != nil || bytes.Equal(merged, current) {
				return nil, fmt.Errorf("%s: %w", s.Path, fileedit.ErrChanged)
			}
			return merged, note(write(s.Path, current, merged))
		})
	}
	if s.overtaken() {
		return fmt.Errorf("%s: %w", s.Path, fileedit.ErrChanged)
	}
	if err := note(s); err != nil {
		return err
	}
	switch s.Kind {
	case kindWrite:
		if err := os.MkdirAll(filepath.Dir(s.Path), 0o755); err != nil {
			return err
		}
		return atomicfile.Write(s.Path, s.after, 0o600)
	case kindChmod:
		return os.Chmod(s.Path, s.NewMode)
	case kindSetAside:
		return os.Rename(s.Path, s.Aside)
	case kindCopyMcpx:
		return s.binary.Install()
	}
	_, err := runProgram(ctx, s.launch)
	return err
}

// overtaken reports whether the step's file is no longer as the plan found it.
func (s step) overtaken() bool {
	switch s.Kind {
	case kindWrite:
		return s.Creates && exists(s.Path)
	case kindChmod:
		return !s.hasMode(s.OldMode)
	}
	return s.Kind == kindSetAside && !exists(s.Path)
}

func (s step) hasMode(mode fs.FileMode) bool {
	info, err := os.Stat(s.Path)
	return err == nil && info.Mode()&fileedit.ModeBits == mode
}

// reversal is what taking a write back makes of the file's present content.
func (s step) reversal(current []byte) ([]byte, error) {
	reverted, err := fileedit.Merge(s.after, s.before, current)
	if err != nil {
		return nil, fmt.Errorf("in %s, %w", s.Path, err)
	}
	return reverted, nil
}

// obstacle says why the step cannot be taken back without losing something later.
func (s step) obstacle() error {
	switch {
	case s.Kind == kindWrite:
		current, err := os.ReadFile(s.Path)
		switch {
		case s.Creates && errors.Is(err, fs.ErrNotExist):
			return nil
		case err == nil && s.Creates && !bytes.Equal(current, s.after):
			return fmt.Errorf("%s, which the fix made, has changed since", s.Path)
		case err == nil:
			_, err = s.reversal(current)
		}
		return err
	case s.Kind == kindChmod:
		info, err := os.Stat(s.Path)
		if err != nil {
			return err
		}
		if mode := info.Mode() & fileedit.ModeBits; mode != s.NewMode && mode != s.OldMode {
			return fmt.Errorf("the mode of %s has been changed since, to %04o", s.Path, mode.Perm())
		}
	case s.Kind == kindSetAside && !exists(s.Aside) && !exists(s.Path):
		return fmt.Errorf("%s has been deleted", s.Aside)
	case s.Kind == kindSetAside && !s.Cache && exists(s.Aside) && exists(s.Path):
		return fmt.Errorf("there is a newer %s", s.Path)
	}
	return nil
}

// revert takes the step back. It is safe to repeat, and to call on a step that
// was put on record and never made.
func (s step) revert(ctx context.Context, dir datadir.Dir) error {
	if err := s.obstacle(); err != nil {
		return err
	}
	switch {
	case s.Kind == kindWrite && s.Creates:
		return os.RemoveAll(s.Path)
	case s.Kind == kindWrite:
		return fileedit.Update(ctx, dir, s.Path, s.reversal)
	case s.Kind == kindChmod && !s.hasMode(s.OldMode):
		return os.Chmod(s.Path, s.OldMode)
	case s.Kind == kindSetAside && exists(s.Aside):
		if err := os.RemoveAll(s.Path); err != nil {
			return err
		}
		return os.Rename(s.Aside, s.Path)
	}
	return nil // other entries may use the copy of mcpx, and a program cannot be taken back
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
