package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/spool"
	"github.com/mcpx-diag/mcpx/internal/view"
)

// Inspect measures the service that runs on dir, and starts none. If there is none,
// or it does not answer, that is among the problems.
func Inspect(ctx context.Context, dir datadir.Dir) (view.Health, datadir.Endpoint, error) {
	health := (&Pipeline{Dir: dir, Stages: []string{}}).folderHealth()
	if _, err := os.ReadDir(string(dir)); errors.Is(err, fs.ErrPermission) { // it would look like one with no service
		return health, datadir.Endpoint{}, fmt.Errorf("this user may not read the data folder %s; ask as its owner", dir)
	}
	endpoint, err := dir.Endpoint()
	if err == nil {
		health, err = inspect(ctx, dir, endpoint)
		if note, _ := problemNotes(dir).Load(); note.PID == endpoint.PID {
			health.Problems = append(health.Problems, note.Problems...)
		}
	}
	if err != nil {
		health.Problems = append(health.Problems, err.Error())
	}
	return health, endpoint, ctx.Err()
}

func inspect(ctx context.Context, dir datadir.Dir, endpoint datadir.Endpoint) (view.Health, error) {
	health := (&Pipeline{Dir: dir, Stages: endpoint.Stages, Healing: endpoint.Healing}).folderHealth()
	pipeline, err := attach(ctx, dir, endpoint)
	if err != nil {
		return health, err
	}
	defer pipeline.Close()
	if endpoint.ProxyOnly {
		return health, nil
	}
	return pipeline.Health(ctx)
}

// folderHealth is what the data folder alone tells.
func (p *Pipeline) folderHealth() view.Health {
	return view.Health{
		Stages: p.Stages, Healing: p.Healing,
		Lag: map[string]uint64{}, Streams: []view.StreamUse{}, Proxies: []view.Proxy{}, Problems: []string{},
		DatabaseBytes: diskUse(p.Dir.Database() + "*"), SpoolBytes: spool.Spool{Dir: p.Dir.Spool()}.Size(),
	}
}

// Health measures the pipeline itself. It fails only if the log does not answer.
func (p *Pipeline) Health(ctx context.Context) (view.Health, error) {
	health := p.folderHealth()
	problems := p.failingParts()
	position, err := p.Store.Position(ctx)
	problems = append(problems, err)
	away := map[string]bool{}
	for _, name := range bus.Streams {
		info, err := p.Bus.Info(ctx, name)
		if err != nil {
			return health, fmt.Errorf("the log does not answer: %w", err)
		}
		health.Streams = append(health.Streams, view.StreamUse{Name: name, Messages: info.Messages, Bytes: info.Bytes})
		if info.Refusing {
			problems = append(problems, bus.ErrFull)
		}
		for _, node := range info.Away {
			away[node] = true
		}
		switch {
		case name == bus.RawStream:
			problems = append(problems, p.measureClassifier(ctx, info, health.Lag))
		case name == bus.EventStream && health.DatabaseBytes > 0: // a classifier's folder has none
			health.Lag[StageProjector] = min(info.Messages, info.LastSeq-min(position, info.LastSeq))
		case name == bus.StateStream:
			problems = append(problems, p.measureWebhooks(ctx, info, health.Lag))
		}
	}
	for _, node := range slices.Sorted(maps.Keys(away)) {
		problems = append(problems, fmt.Errorf("the NATS node %s is out of touch, so the log has one copy fewer", node))
	}
	proxies, err := p.Store.Proxies(ctx)
	health.Proxies = append(health.Proxies, proxies...)
	for _, problem := range append(problems, err) {
		if problem != nil {
			health.Problems = append(health.Problems, problem.Error())
		}
	}
	return health, nil
}

func diskUse(pattern string) (bytes int64) {
	folder, name := filepath.Split(pattern)
	matches, _ := fs.Glob(os.DirFS(folder), name)
	for _, match := range matches {
		if info, err := os.Stat(filepath.Join(folder, match)); err == nil {
			bytes += info.Size()
		}
	}
	return bytes
}
