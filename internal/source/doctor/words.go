package doctor

import (
	"fmt"
	"time"

	"github.com/mcpx-diag/mcpx/schema"
)

var statusWords = map[schema.Status]string{
	schema.StatusHealthy: "healthy", schema.StatusDegraded: "degraded", schema.StatusNeedsUser: "waiting for you",
	schema.StatusFailing: "failing", schema.StatusUnknown: "not checked", schema.StatusRemoved: "removed or off",
}

func ago(then time.Time) string {
	switch age := time.Since(then); {
	case age < time.Minute:
		return "just now"
	case age < 2*time.Hour:
		return plural(int(age.Minutes()), "minute") + " ago"
	case age < 48*time.Hour:
		return plural(int(age.Hours()), "hour") + " ago"
	default:
		return plural(int(age.Hours()/24), "day") + " ago"
	}
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}
