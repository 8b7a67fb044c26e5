package service

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/schema"
)

func init() { register(part{name: "problems", start: startProblemNotes}) }

// problemNote is how `mcpx status` learns of failing parts, also while NATS is away.
type problemNote struct {
	PID      int      `json:"pid"`
	Problems []string `json:"problems"`
}

func problemNotes(dir datadir.Dir) datadir.Record[problemNote] {
	return datadir.Record[problemNote]{Path: dir.Path("problems.json"), Version: 1}
}

func startProblemNotes(_ context.Context, s *Service) (task, error) {
	notes := problemNotes(s.Dir)
	if old, _ := notes.Load(); old.PID == os.Getpid() { // in a container, each run has the same
		_ = os.Remove(notes.Path)
	}
	var noted []string
	return every(time.Second, func(context.Context) error {
		var problems []string
		for _, failure := range s.failingParts() {
			problems = append(problems, schema.Redact(failure.Error()))
		}
		slices.Sort(problems)
		if !slices.Equal(problems, noted) && notes.Save(problemNote{os.Getpid(), problems}) == nil { // on a full disk, later
			noted = problems
		}
		return nil
	}), nil
}
