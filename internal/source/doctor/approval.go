package doctor

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/schema"
)

// approvals holds, by file and server, the fingerprints that the user has approved.
type approvals map[string]map[string][]string

// keptApprovals is enough for undoing a few fixes to lead back to an approved entry.
const keptApprovals = 8

func approvalRecord(dir datadir.Dir) datadir.Record[approvals] {
	return datadir.Record[approvals]{Path: dir.Private("approvals.json"), Version: 1}
}

func (a approvals) cover(entry clientconfig.Entry) bool {
	return !entry.NeedsApproval || slices.Contains(a[entry.Path][entry.Name], entry.Fingerprint())
}

// Approved reports whether the entry, as it is written now, may be started.
func Approved(dir datadir.Dir, entry clientconfig.Entry) (bool, error) {
	if !entry.NeedsApproval {
		return true, nil
	}
	granted, err := approvalRecord(dir).Load()
	return err == nil && granted.cover(entry), err
}

// Approve allows the entries to be started for as long as they stay as they are.
func Approve(dir datadir.Dir, entries ...clientconfig.Entry) error {
	granted, err := approvalRecord(dir).Load()
	if err != nil || !slices.ContainsFunc(entries, func(e clientconfig.Entry) bool { return !granted.cover(e) }) {
		return err
	}
	_, err = approvalRecord(dir).Update(func(stored *approvals) error {
		if *stored == nil {
			*stored = approvals{}
		}
		for _, entry := range entries {
			stored.add(entry)
		}
		return nil
	})
	return err
}

func (a approvals) add(entry clientconfig.Entry) {
	if a.cover(entry) {
		return
	}
	if a[entry.Path] == nil {
		a[entry.Path] = map[string][]string{}
	}
	kept := append(a[entry.Path][entry.Name], entry.Fingerprint())
	a[entry.Path][entry.Name] = kept[max(0, len(kept)-keptApprovals):]
}

// Describe says in one line, without secrets, what starting the entry would do.
func Describe(entry clientconfig.Entry) string {
	text := "It runs:"
	for _, word := range append([]string{entry.Command}, entry.Args...) {
		if word == "" || strings.ContainsAny(word, " \t\n\"'") {
			word = strconv.Quote(probe.Scrub(word, entry.Secrets))
		}
		text += " " + word
	}
	if entry.Command == "" {
		text = "It calls: " + entry.URL
		if address, err := url.Parse(entry.URL); err == nil && address.User != nil {
			text = "It calls: " + address.Redacted()
		}
	}
	text = schema.Redact(probe.Scrub(text, entry.Secrets))
	if names := slices.Concat(slices.Sorted(maps.Keys(entry.Env)), slices.Sorted(maps.Keys(entry.Headers))); len(names) > 0 {
		text += " (and sets " + strings.Join(names, ", ") + ")"
	}
	return text
}
