package remedy

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcpx-diag/mcpx/internal/atomicfile"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/schema"
)

// keptFixes is how many fixes stay undoable.
const keptFixes = 500

// journal keeps a folder for each fix that changed something: its record, and
// each written file as it was before and after. The folder lies under "pending"
// while files are being changed, and moves to "done" in one rename.
type journal struct{ dir datadir.Dir }

// Record tells what one fix changed.
type Record struct {
	ID       string      `json:"id"`
	Time     time.Time   `json:"time"`
	Proxy    string      `json:"proxy"`
	Server   string      `json:"server"`
	FixerKey string      `json:"fixer_key"`
	Code     schema.Code `json:"code"`
	Summary  string      `json:"summary"`
	Steps    []step      `json:"steps"`
	Undone   bool        `json:"undone,omitempty"`
}

const (
	pendingFixes = "pending"
	doneFixes    = "done"
)

// digest turns names that others chose into a file name.
func digest(names ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", names))
	return fmt.Sprintf("%x", sum[:10])
}

func (j journal) folder(state string, r *Record) string {
	return j.dir.Private("fixes", state, digest(r.Proxy, r.ID))
}

func recordFile(folder string) datadir.Record[*Record] {
	return datadir.Record[*Record]{Path: filepath.Join(folder, "fix.json"), Version: 1}
}

func backups(folder string, index int) (before, after string) {
	return filepath.Join(folder, fmt.Sprint(index, ".before")), filepath.Join(folder, fmt.Sprint(index, ".after"))
}

// note backs up what a step will overwrite, and adds the step to the pending record.
func (j journal) note(r *Record, s step) error {
	folder := j.folder(pendingFixes, r)
	err := os.MkdirAll(folder, 0o700)
	if err == nil && s.Kind == kindWrite {
		before, after := backups(folder, len(r.Steps))
		err = errors.Join(atomicfile.Write(before, s.before, 0o600), atomicfile.Write(after, s.after, 0o600))
	}
	if err == nil {
		r.Steps = append(r.Steps, s)
		err = recordFile(folder).Save(r)
	}
	if err != nil {
		return fmt.Errorf("cannot make a backup: %w", err)
	}
	return nil
}

func (j journal) move(r *Record, from, to string) error {
	if err := os.MkdirAll(filepath.Dir(j.folder(to, r)), 0o700); err != nil {
		return err
	}
	return os.Rename(j.folder(from, r), j.folder(to, r))
}

func (j journal) keep(r *Record) error {
	if err := j.move(r, pendingFixes, doneFixes); err != nil {
		return err
	}
	j.prune()
	return nil
}

// rollBack reverts a pending record's steps, last first, and drops its backups.
// If a step cannot be reverted they are kept, for a person to use.
func (j journal) rollBack(ctx context.Context, r *Record) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	var failures error
	for _, s := range slices.Backward(r.Steps) {
		failures = errors.Join(failures, s.revert(ctx, j.dir))
	}
	if failures != nil {
		failures = fmt.Errorf("%w; the backups are in %s", failures, j.folder(doneFixes, r))
		return errors.Join(failures, j.move(r, pendingFixes, doneFixes))
	}
	// The record goes first: without it, what is left of the folder means nothing.
	folder := j.folder(pendingFixes, r)
	return errors.Join(os.RemoveAll(recordFile(folder).Path), os.RemoveAll(folder))
}

// undo makes the record pending again, so that the next start finishes what a crash cuts short.
func (j journal) undo(ctx context.Context, r *Record) error {
	if err := j.move(r, doneFixes, pendingFixes); err != nil {
		return err
	}
	if err := j.rollBack(ctx, r); err != nil {
		return err
	}
	undone := *r
	undone.Undone, undone.Steps = true, nil
	return recordFile(j.folder(doneFixes, r)).Save(&undone)
}

// load returns nil for a folder with no record.
func load(folder string) (*Record, error) {
	r, err := recordFile(folder).Load()
	if r == nil || err != nil {
		return nil, err
	}
	for i := range r.Steps {
		if s := &r.Steps[i]; s.Kind == kindWrite {
			before, after := backups(folder, i)
			if s.before, err = os.ReadFile(before); err == nil {
				s.after, err = os.ReadFile(after)
			}
			if err != nil {
				return nil, fmt.Errorf("a backup of the fix %s is missing: %w", r.ID, err)
			}
		}
	}
	return r, nil
}

func (j journal) folders(state string) []string {
	root := j.dir.Private("fixes", state)
	entries, _ := os.ReadDir(root) // no folder, no fixes
	folders := make([]string, len(entries))
	for i, entry := range entries {
		folders[i] = filepath.Join(root, entry.Name())
	}
	return folders
}

// done lists the readable records, oldest first and without their backups.
func (j journal) done() []*Record {
	var records []*Record
	for _, folder := range j.folders(doneFixes) {
		if r, _ := recordFile(folder).Load(); r != nil {
			records = append(records, r)
		}
	}
	slices.SortFunc(records, func(a, b *Record) int { return a.Time.Compare(b.Time) })
	return records
}

// prune is housekeeping: what it cannot remove now, it tries again after the next fix.
func (j journal) prune() {
	if len(j.folders(doneFixes)) <= keptFixes {
		return
	}
	records := j.done()
	for _, r := range records[:max(0, len(records)-keptFixes)] {
		for _, s := range r.Steps {
			if s.Aside != "" {
				_ = os.RemoveAll(s.Aside)
			}
		}
		_ = os.RemoveAll(j.folder(doneFixes, r))
	}
}
