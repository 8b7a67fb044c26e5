package clientconfig

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig/document"
	"github.com/mcpx-diag/mcpx/schema"
)

// RepairSyntax returns content without the flaws that keep the file's client
// from reading it, and what they were. Flaws that the client accepts stay. It
// fails if any has more than one reading.
func (f File) RepairSyntax(content []byte) (repaired []byte, mended []string, err error) {
	if f.source == nil {
		return nil, nil, fmt.Errorf("%s cannot be read", f.Path)
	}
	kinds := f.source.refused() | document.LostBackslash
	doc := document.Parse(content, f.source.client.format)
	repaired, unsure := doc.Repair(kinds)
	if unsure != nil {
		line, column := doc.Position(unsure.Offset)
		return nil, nil, fmt.Errorf("%s:%d:%d: %s", f.Path, line, column, unsure.Text)
	}
	// A brace that is added in the wrong place would put one server inside another.
	servers := document.Parse(repaired, doc.Format).Root.Get(f.source.serversKey)
	nested := servers != nil && slices.ContainsFunc(servers.Items, func(n *document.Node) bool { return looksLikeEntry(n) && holdsEntries(n) })
	for _, flaw := range doc.Flaws {
		if flaw.Kind == document.Structure && nested {
			return nil, nil, fmt.Errorf("%s: a closing brace is missing, and nothing shows where", f.Path)
		}
		if flaw.Kind&kinds != 0 && !slices.Contains(mended, flaw.Text) {
			mended = append(mended, flaw.Text)
		}
	}
	return repaired, mended, nil
}

// maxMends bounds a series in which each correction uncovers the next mistake.
const maxMends = 1000

// Mend corrects in content the findings of one code that have a sure correction,
// and returns what they were: those of one entry, or else of the file. When it
// is the file's, a key that no client read may uncover entries; they stay as they are.
func (f File) Mend(content []byte, entry Entry, code schema.Code) (edited []byte, mended []string, err error) {
	if f.source == nil {
		return nil, nil, fmt.Errorf("%s cannot be read", f.Path)
	}
	s := cmp.Or(entry.source, f.source)
	for range maxMends {
		now := newLoader(s.env).read(s.client, s.place, document.Parse(content, s.client.format))
		findings := now.Findings
		if i := slices.IndexFunc(now.Entries, func(e Entry) bool {
			return e.Name == entry.Name && e.Scope == entry.Scope && e.Project == entry.Project
		}); i >= 0 {
			findings = now.Entries[i].Findings
		}
		next := slices.IndexFunc(findings, func(f Finding) bool { return f.Code == code && f.mend != nil })
		if next < 0 {
			return content, mended, nil
		}
		editor := document.Edit(content, s.client.format)
		findings[next].mend(editor)
		if edited, err = editor.Bytes(); err == nil && bytes.Equal(edited, content) {
			err = errors.New("the mistake lies in another file")
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", findings[next], err)
		}
		content, mended = edited, append(mended, strings.TrimSuffix(findings[next].Text, refusesAll))
	}
	return nil, nil, fmt.Errorf("%s has too many mistakes to correct", f.Path)
}
