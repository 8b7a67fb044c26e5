// Package reclassify gives old events the verdicts of today's rules.
package reclassify

import (
	"context"
	"slices"

	"github.com/mcpx-diag/mcpx/classifier"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/projector"
	"github.com/mcpx-diag/mcpx/schema"
)

// Result counts events.
type Result struct {
	Examined int `json:"examined"`
	Changed  int `json:"reclassified"`
}

// Run logs a new revision of each stored event whose verdict has changed. Only
// projectors read those, and they publish no change of state for them.
func Run(ctx context.Context, b *bus.Bus, store *projector.Store, rules *classifier.Classifier, progress func(Result)) (Result, error) {
	var result Result
	err := store.Classified(ctx, func(events []schema.Event) error {
		var revisions []bus.Outgoing
		for _, old := range events {
			if e := rules.Stamp(old); !sameVerdict(e, old) {
				e.Revision++
				revisions = append(revisions, bus.Outgoing{Subject: bus.Reclassified.Subject(e.Proxy, e.Server), Data: e.AppendJSON(nil)})
			}
		}
		if err := b.PublishAll(ctx, revisions); err != nil {
			return err
		}
		result.Examined += len(events)
		result.Changed += len(revisions)
		progress(result)
		return nil
	})
	return result, err
}

func sameVerdict(a, b schema.Event) bool {
	return a.Kind == b.Kind && a.Code == b.Code && a.Severity == b.Severity && a.Confidence == b.Confidence &&
		a.Cause == b.Cause && a.Evidence == b.Evidence && a.Rule == b.Rule && slices.Equal(a.FixSteps, b.FixSteps)
}
