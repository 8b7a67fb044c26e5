package probe

import (
	"strings"
	"testing"
)

func TestSecretsInPicksCredentialsAndLeavesTheRest(t *testing.T) {
	secrets := SecretsIn(
		[]string{
			"SHOP_TOKEN=hidden-one", "STORE=postgres://app:hidden-two@db.example.com/shop", "MYSQL_PWD=hidden-three",
			"PWD=/shown/work", "AUTHOR=shown-name", "SSH_AUTH_SOCK=/shown/agent", "APP_CREDENTIALS=/shown/account.json", "AUTH_MODE=shown-mode",
		},
		[]string{
			"--api-key", "hidden-four", "--password=hidden-five", "-e", "SERVICE_SECRET=hidden-six",
			"--header", "Authorization: Bearer hidden-seven", "--env=DB_PASS=hidden-eight", "--no-auth", "--root", "shown-folder",
		})
	text := "hidden-one hidden-two hidden-three hidden-four hidden-five hidden-six hidden-seven hidden-eight"
	if got := Scrub(text, secrets); strings.Contains(got, "hidden") {
		t.Errorf("left over: %s", got)
	}
	text = "/shown/work shown-name /shown/agent /shown/account.json shown-mode --root shown-folder"
	if got := Scrub(text, secrets); got != text {
		t.Errorf("scrubbed too much: %s", got)
	}
}
