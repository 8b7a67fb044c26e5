// Package explain looks up a code as people type it, and describes it.
package explain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

const prefix = "MCPX_"

// Find returns the entry that typed names. Case, the MCPX_ prefix and the kind
// of separator do not matter, and the domain may be left out where the rest is
// unique. The error for any other text suggests codes that are near.
func Find(typed string) (schema.CatalogEntry, error) {
	words := strings.FieldsFunc(strings.ToUpper(typed), func(r rune) bool { return strings.ContainsRune("_-. \t\r\n", r) })
	name := strings.TrimPrefix(strings.Join(words, "_"), prefix)
	if entry, ok := schema.Get(schema.Code(prefix + name)); ok {
		return entry, nil
	}
	inAnyDomain := slices.DeleteFunc(schema.All(), func(e schema.CatalogEntry) bool { return specific(e.Code) != name })
	if len(inAnyDomain) == 1 {
		return inAnyDomain[0], nil
	}
	problem := fmt.Sprintf("unknown code %.80q", typed)
	if near := nearTo(name); len(near) > 0 {
		return schema.CatalogEntry{}, fmt.Errorf("%s; did you mean %s?", problem, strings.Join(near, " or "))
	}
	return schema.CatalogEntry{}, errors.New(problem + "; 'mcpx doctor list-codes' lists them all")
}

// Glob completes a filter on codes as Find does a code, and refuses one that
// could never match. An empty one stays empty.
func Glob(typed string) (string, error) {
	if typed == "" {
		return "", nil
	}
	if !strings.ContainsAny(typed, "*?[") {
		entry, err := Find(typed)
		return string(entry.Code), err
	}
	for _, glob := range []string{typed, prefix + typed} {
		if slices.ContainsFunc(schema.All(), func(e schema.CatalogEntry) bool { return view.Filter{Code: glob}.MatchesCode(e.Code) }) {
			return glob, nil
		}
	}
	return "", fmt.Errorf("no code matches %q; 'mcpx doctor list-codes' lists them all", typed)
}

// specific is what follows the code's domain.
func specific(code schema.Code) string {
	return strings.TrimPrefix(string(code), prefix+code.Domain()+"_")
}

// nearTo lists the codes that contain name or differ from it by a slip, nearest first.
func nearTo(name string) []string {
	const most, longestName = 3, 64
	if len(name) < 3 || len(name) > longestName {
		return nil
	}
	var near []string
	distances := map[string]int{}
	for _, entry := range schema.All() {
		code := string(entry.Code)
		distance := min(editDistance(name, code[len(prefix):]), editDistance(name, specific(entry.Code)))
		if strings.Contains(code[len(prefix):], name) {
			distance = 0
		}
		if distance <= max(1, len(name)/5) {
			near, distances[code] = append(near, code), distance
		}
	}
	slices.SortStableFunc(near, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })
	return near[:min(len(near), most)]
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
