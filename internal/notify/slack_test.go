package notify

import (
	"encoding/json"
	"strconv"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/schema"
)

func slackText(t *testing.T, changes ...schema.StateChange) string {
	t.Helper()
	for i := range changes {
		changes[i].Proxy = "p"
	}
	body, err := slackBody(changes)
	testrig.Must(t, err)
	message := struct {
		Text   string
		Mrkdwn bool
	}{Mrkdwn: true}
	if testrig.Must(t, json.Unmarshal(body, &message)); message.Mrkdwn {
		t.Error("markup is on")
	}
	return message.Text
}

func TestSlackMarkupStaysText(t *testing.T) {
	change := broke("<!channel>\n🟢")
	change.Cause = "see <https://example.com|this> & that"
	const want = "🔴 Failing: &lt;!channel&gt; 🟢 (p)\n    MCPX_DOCKER_DAEMON_DOWN: see &lt;https://example.com|this&gt; &amp; that"
	if got := slackText(t, change); got != want {
		t.Errorf("got %s", got)
	}
}

func TestSlackJoinsOneCauseAndKeepsEachServersOrder(t *testing.T) {
	changes := []schema.StateChange{{Server: "x", Status: schema.StatusHealthy}}
	for i := range 10 {
		changes = append(changes, broke(strconv.Itoa(i)))
		changes[i+1].Cause = "cause " + strconv.Itoa(i)
	}
	const want = "🟢 Recovered: x (p)\n" +
		"🔴 Failing: 0 (p), 1 (p), 2 (p), 3 (p), 4 (p), 5 (p), 6 (p), 7 (p) and 2 more\n" +
		"    MCPX_DOCKER_DAEMON_DOWN: Docker is installed, but not running.\n" +
		"🟢 Recovered: 3 (p)"
	if got := slackText(t, append(changes, schema.StateChange{Server: "3", Status: schema.StatusHealthy})...); got != want {
		t.Errorf("got %s", got)
	}
}
