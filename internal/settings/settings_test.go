package settings_test

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/mcpx-diag/mcpx/internal/settings"
)

type values struct {
	name, urls, key string
	kinds, files    []string
	on              bool
	count           int
	age             time.Duration
	size            int64
}

func apply(t *testing.T, folder, content string, args ...string) (v values, flags *pflag.FlagSet, err error) {
	t.Helper()
	flags = pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.StringVar(&v.name, "own-name", "", "")
	settings.JoinedVar(flags, &v.urls, "urls", "")
	settings.PathVar(flags, &v.key, "key", "")
	flags.StringSliceVar(&v.kinds, "kinds", []string{"all"}, "")
	settings.PathsVar(flags, &v.files, "files", "")
	flags.BoolVar(&v.on, "on", false, "")
	flags.IntVar(&v.count, "count", 0, "")
	settings.DurationVar(flags, &v.age, "age", 0, "")
	settings.SizeVar(flags, &v.size, "size", 0, "")
	file := filepath.Join(folder, "config.toml")
	if err := errors.Join(flags.Parse(args), os.WriteFile(file, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	err = settings.Apply(flags, file, true)
	return v, flags, err
}

func TestEveryKindOfValue(t *testing.T) {
	folder, home := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	content := "own_name = 'é'\nurls = ['a', 'b']\nkey = 'k.pem'\nkinds = []\nfiles = ['~/one', 'two']\non = true\ncount = 3\nage = '2d'\nsize = '1.5 KiB'\n"
	want := values{"é", "a,b", filepath.Join(folder, "k.pem"), []string{}, []string{filepath.Join(home, "one"), filepath.Join(folder, "two")}, true, 3, 48 * time.Hour, 1536}
	for _, saved := range []string{content, "\ufeff" + strings.ReplaceAll(content, "\n", "\r\n"), strings.Replace(content, "own_name", "own-name", 1)} {
		if got, _, err := apply(t, folder, saved); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v\nwant %+v", got, err, want)
		}
	}
}

func TestTheOrderOfSources(t *testing.T) {
	t.Setenv("MCPX_OWN_NAME", "variable")
	t.Setenv("MCPX_URLS", "variable")
	got, flags, err := apply(t, t.TempDir(), "own_name = 'file'\nurls = 'file'\ncount = 1", "--urls", "flag")
	if err != nil || got.urls != "flag" || got.name != "variable" || got.count != 1 {
		t.Fatalf("got %+v, %v", got, err)
	}
	said := settings.Explain(flags, errors.New("--own-name does not go with --urls")).Error()
	if want := "--own-name does not go with --urls (--own-name is set by MCPX_OWN_NAME)"; said != want {
		t.Errorf("got %q", said)
	}
}

func TestAnErrorNamesItsLineAndTheWayOut(t *testing.T) {
	for line, want := range map[string]string{
		"own_nmae = 'x'":   ":2: own_nmae: there is no such setting; there are age,",
		"[serve]\non=true": ":2: serve: the file has no [sections]",
		"own_name = “x”":   ":2:12: U+201C '“' cannot stand here",
		"on =\u00a0true":   "U+00A0",
		"own_name: x":      "the file is TOML",
		"own_name = ['x']": ":2: own_name: it takes one value",
		"kinds = [['x']]":  ":2: kinds: it takes plain values",
		"on = 'maybe'":     ":2: on: it takes true or false",
		"count = 1.5":      ":2: count: it takes a whole number",
		"age = 30":         "write it as 90s, 12h or 30d",
		"age = '-1h'":      "is no duration",
		"size = '1,5GB'":   "is no size",
		"version = 2":      "upgrade mcpx",
		"version = '2'":    ":2: version: it takes a whole number",
	} {
		if _, _, err := apply(t, t.TempDir(), "# settings\n"+line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
	t.Setenv("MCPX_AGE", "soon")
	if _, _, err := apply(t, t.TempDir(), ""); err == nil || !strings.HasPrefix(err.Error(), "MCPX_AGE: ") {
		t.Errorf("got %v", err)
	}
}
