package view

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/schema"
)

// Filter narrows a query. Its zero value matches all.
type Filter struct {
	// Proxy and Server match a name exactly.
	Proxy, Server string
	// Code is a code or a glob, such as "MCPX_OAUTH_*". It matches the active
	// code of a server, and the row's own in a query of history.
	Code string
	// Status matches the status that the row's server has now.
	Status schema.Status
	// Search matches a part of a server's name, proxy, active code or cause.
	Search string
	// Since keeps the servers heard of, and the history that reaches, after this time.
	Since time.Time
	// Connections keeps the servers that have a connection and are not removed.
	Connections bool
	// Brief lets Servers leave out the connection, and all of the active failure but its code and cause.
	// It lets Outages leave out which servers and how many proxies.
	Brief bool
	// ID picks one fix.
	ID string
	// Limit is the most rows to return; 0 means all.
	Limit, Offset int
}

// MatchesCode reports whether code passes f.Code, in whatever case that is written.
func (f Filter) MatchesCode(code schema.Code) bool {
	if f.Code == "" {
		return true
	}
	matched, _ := path.Match(strings.ToUpper(f.Code), string(code))
	return matched && code != ""
}

// Statuses lists every status, the worst first.
var Statuses = []schema.Status{
	schema.StatusFailing, schema.StatusNeedsUser, schema.StatusDegraded,
	schema.StatusUnknown, schema.StatusHealthy, schema.StatusRemoved,
}

// ParseStatus reads a status as a person types it. Empty text is no status.
func ParseStatus(text string) (schema.Status, error) {
	status := schema.Status(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text)), "-", "_"))
	if status == "" || slices.Contains(Statuses, status) {
		return status, nil
	}
	return "", fmt.Errorf("unknown status %q; use failing, needs_user, degraded, unknown, healthy or removed", text)
}

// ParseSince reads a time ago ("90m", "7d"), a date or a time. One with no zone
// is local. Empty text is the zero time.
func ParseSince(text string, now time.Time) (time.Time, error) {
	if text = strings.TrimSpace(text); text == "" {
		return time.Time{}, nil
	}
	if ago, err := ParseDuration(text); err == nil {
		return now.Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("cannot read %q as a time; use a length such as 90m, 24h or 7d, a date such as 2030-01-31, or an RFC 3339 time", text)
}

var daysOrWeeks = regexp.MustCompile(`[\d.]+[dw]`)

// ParseDuration is time.ParseDuration with days and weeks, and nothing negative.
func ParseDuration(text string) (time.Duration, error) {
	inHours := daysOrWeeks.ReplaceAllStringFunc(text, func(part string) string {
		days, err := strconv.ParseFloat(part[:len(part)-1], 64)
		if err != nil {
			return part
		}
		if strings.HasSuffix(part, "w") {
			days *= 7
		}
		return strconv.FormatFloat(24*days, 'f', -1, 64) + "h"
	})
	length, err := time.ParseDuration(inHours)
	if err != nil || length < 0 {
		return 0, fmt.Errorf("cannot read %q as a length of time; write it like 90m, 24h or 7d", text)
	}
	return length, nil
}
