package acceptance

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/testrig"
)

// pages gives the text of each page of the manual by its path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		paths, err := filepath.Glob(filepath.Join(testrig.Root(), pattern))
		testrig.Must(t, err)
		for _, path := range paths {
			content, err := os.ReadFile(path)
			testrig.Must(t, err)
			texts[path] = string(content)
		}
	}
	return texts
}

func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range captures(`(?m)^#+ (.+)$`, page) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return names
}

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	t.Parallel()
	manual, reached := pages(t), map[string]bool{}
	for path, text := range manual {
		for _, link := range captures(`\]\(([^):\s]+)\)`, text) {
			target, anchor, _ := strings.Cut(link, "#")
			if target == "" {
				target = filepath.Base(path)
			}
			target = filepath.Join(filepath.Dir(path), target)
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchors(manual[target]), anchor) {
				t.Errorf("%s links to %s, which is not there", filepath.Base(path), link)
			}
			reached[target] = reached[target] || filepath.Base(path) == "README.md"
		}
	}
	for path := range manual {
		if name := filepath.Base(path); !reached[path] && name != "README.md" {
			t.Errorf("the README does not lead to %s", name)
		}
	}
}

func TestTheManualAndTheHelpAgree(t *testing.T) {
	t.Parallel()
	home, manual := testrig.NewHome(t), pages(t)
	subcommands := func(help string) []string { return captures(`(?m)^  ([a-z][a-z-]+) +[A-Z]`, help) }
	helps := map[string]string{"mcpx-report": home.Report("--help").Want(0).Stdout}
	for _, report := range subcommands(helps["mcpx-report"]) {
		helps["mcpx-report"] += home.Report(report, "--help").Want(0).Stdout
	}
	for _, name := range subcommands(home.Run("--help").Want(0).Stdout) {
		command := "mcpx " + name
		helps[command] = home.Run(name, "--help").Want(0).Stdout
		for _, sub := range subcommands(helps[command]) {
			helps[command] += home.Run(name, sub, "--help").Want(0).Stdout
		}
		if name != "help" && !strings.Contains(manual[filepath.Join(testrig.Root(), "docs", "commands.md")], "`"+command) {
			t.Errorf("commands.md lacks %s", command)
		}
	}
	for path, text := range manual {
		for command, help := range helps {
			for _, rest := range captures("(?m)(?:^|[`/]|[|$] )"+command+" ([^`|#;,\n]*)", text) {
				own, _, _ := strings.Cut(rest, "-- ") // the rest is another program's
				for _, flag := range captures(`(?:^| )(--[a-z-]+)`, own) {
					if !strings.Contains(help, flag+" ") {
						t.Errorf("%s gives %s the flag %s, which it lacks", filepath.Base(path), command, flag)
					}
				}
			}
		}
	}
}
