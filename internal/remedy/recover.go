package remedy

import (
	"context"
	"errors"
	"fmt"

	"github.com/mcpx-diag/mcpx/internal/datadir"
)

// Recover rolls back each fix, and finishes each undo, whose process died in
// the middle. A fix that was not verified is not kept. It returns their records.
func Recover(ctx context.Context, dir datadir.Dir) (recovered []*Record, err error) {
	j := journal{dir}
	for _, folder := range j.folders(pendingFixes) {
		r, failure := j.recover(ctx, folder)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("cannot roll back an interrupted fix: %w", failure))
		} else if r != nil {
			recovered = append(recovered, r)
		}
	}
	return recovered, err
}

func (j journal) recover(ctx context.Context, folder string) (*Record, error) {
	r, err := recordFile(folder).Load()
	if r == nil {
		return nil, err
	}
	unlock, err := j.lock(r.Proxy, r.Server)
	if errors.Is(err, errBusy) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer unlock()
	// The fix may have gone on, or ended, before the lock was ours.
	if r, err = load(folder); r == nil {
		return nil, err
	}
	return r, j.rollBack(ctx, r)
}
