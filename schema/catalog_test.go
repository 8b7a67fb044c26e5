package schema_test

import (
	"errors"
	"go/scanner"
	"go/token"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/schema"
)

func TestReleasedCodesAreNeverRenamedOrDropped(t *testing.T) {
	list, err := os.ReadFile("testdata/released-codes.txt")
	if err != nil {
		t.Fatal(err)
	}
	released := strings.Fields(string(list))
	for _, code := range released {
		if !schema.Has(schema.Code(code)) {
			t.Errorf("%s is gone; keep it, and mark it Deprecated", code)
		}
	}
	for _, entry := range schema.All() {
		if !slices.Contains(released, string(entry.Code)) {
			t.Errorf("%s is new; add it to testdata/released-codes.txt", entry.Code)
		}
	}
}

func TestEveryEntryIsOfUse(t *testing.T) {
	placeholder := regexp.MustCompile(`<\w|\{\w|\.\.\.`)
	for _, entry := range schema.All() {
		if !strings.HasSuffix(entry.UserMessage, ".") || entry.ReplacedBy != "" && !schema.Has(entry.ReplacedBy) {
			t.Errorf("%s needs a sentence, and a known code to replace it: %+v", entry.Code, entry)
		}
		if !slices.ContainsFunc(entry.FixSteps, func(s schema.FixStep) bool { return s.Type != schema.FixStepButton }) {
			t.Errorf("%s has no step that a person can take where no fixer runs", entry.Code)
		}
		for _, step := range entry.FixSteps {
			target := map[schema.FixStepType]string{"link": step.URL, "command": step.Command, "button": step.FixerKey}[step.Type]
			link, err := url.Parse(step.URL)
			if step.Label == "" || target == "" || placeholder.MatchString(target) || err != nil || step.URL != "" && link.Scheme != "https" {
				t.Errorf("%s has a step that cannot be taken as it is: %+v", entry.Code, step)
			}
		}
	}
}

func TestTheCatalogIsHandedOutAsASortedCopy(t *testing.T) {
	all := schema.All()
	if !slices.IsSortedFunc(all, func(a, b schema.CatalogEntry) int { return strings.Compare(string(a.Code), string(b.Code)) }) {
		t.Error("All is not sorted")
	}
	all[0].FixSteps[0].Label = "changed"
	if again, _ := schema.Get(all[0].Code); again.FixSteps[0].Label == "changed" {
		t.Error("a caller changed the catalog")
	}
	if _, ok := schema.Get("MCPX_NO_SUCH"); ok {
		t.Error("an unknown code has an entry")
	}
}

// Most codes have no constant, so the compiler cannot catch a misspelt one.
func TestEveryCodeInTheSourceIsInTheCatalog(t *testing.T) {
	var domains []string
	for _, entry := range schema.All() {
		domains = append(domains, entry.Code.Domain())
	}
	literal := regexp.MustCompile(`^"(MCPX_(?:` + strings.Join(slices.Compact(domains), "|") + `)_\w*[A-Z0-9])"$`)
	found := 0
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, _ error) error {
		if !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return nil
		}
		source, err := os.ReadFile(path)
		var tokens scanner.Scanner
		tokens.Init(token.NewFileSet().AddFile(path, -1, len(source)), source, nil, 0)
		for _, kind, text := tokens.Scan(); kind != token.EOF; _, kind, text = tokens.Scan() {
			if match := literal.FindStringSubmatch(text); match != nil {
				if found++; !schema.Has(schema.Code(match[1])) {
					t.Errorf("%s names %s, which the catalog lacks", path, match[1])
				}
			}
		}
		return err
	})
	if err != nil || found < len(schema.All()) {
		t.Errorf("found %d codes: %v", found, err)
	}
}

func TestWrappersPinTheirCode(t *testing.T) {
	for want, wrap := range map[schema.Code]func(error) error{
		"MCPX_OAUTH_REFRESH_EXPIRED": schema.WrapOAuthRefreshExpired, "MCPX_OAUTH_REFRESH_403": schema.WrapOAuthRefresh403,
		"MCPX_OAUTH_DISCOVERY_FAILED": schema.WrapOAuthDiscoveryFailed, "MCPX_DOCKER_DAEMON_DOWN": schema.WrapDockerDaemonDown,
		"MCPX_DOCKER_IMAGE_PULL_FAILED": schema.WrapDockerImagePullFailed, "MCPX_DOCKER_NO_PERMISSION": schema.WrapDockerNoPermission,
		"MCPX_CONFIG_DEPRECATED_FIELD": schema.WrapConfigDeprecatedField, "MCPX_CONFIG_PARSE_ERROR": schema.WrapConfigParseError,
		"MCPX_CONFIG_MISSING_SECRET": schema.WrapConfigMissingSecret, "MCPX_QUARANTINE_TOOL_CHANGED": schema.WrapQuarantineToolChanged,
		"MCPX_QUARANTINE_PENDING_APPROVAL": schema.WrapQuarantinePendingApproval,
	} {
		err := wrap(fs.ErrClosed)
		if schema.EventFromError(err).Code != want || !errors.Is(err, fs.ErrClosed) || err.Error() != fs.ErrClosed.Error() || wrap(nil) != nil {
			t.Errorf("%s: %#v", want, err)
		}
	}
}
