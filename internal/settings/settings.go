// Package settings fills in the flags that the command line left out: from
// MCPX_* variables first, and then from a TOML file.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/pflag"

	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/textfile"
)

const fileVersion = 1

// Variable is the environment variable of a flag: MCPX_NATS_URL for --nats-url.
func Variable(flag string) string { return "MCPX_" + strings.ToUpper(Key(flag)) }

// Key is the config file's key of a flag: nats_url for --nats-url.
func Key(flag string) string { return strings.ReplaceAll(flag, "-", "_") }

// Apply sets each flag that is not set yet. A file that does not exist is an error only if it is required.
func Apply(flags *pflag.FlagSet, file string, required bool) error {
	var err error
	flags.VisitAll(func(flag *pflag.Flag) {
		if value := os.Getenv(Variable(flag.Name)); value != "" && !flag.Changed && err == nil {
			annotate(flag, sourceAnnotation, Variable(flag.Name))
			if err = set(flag, strings.TrimSpace(value)); err != nil {
				err = fmt.Errorf("%s: %w", Variable(flag.Name), err)
			}
		}
	})
	if err != nil {
		return err
	}
	content, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) && !required {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot read the config file: %w", err)
	}
	content, _ = textfile.Decode(content)
	return applyFile(flags, file, content)
}

func applyFile(flags *pflag.FlagSet, file string, content []byte) error {
	var values map[string]any
	if err := toml.Unmarshal(content, &values); err != nil {
		reason := strings.TrimPrefix(err.Error(), "toml: ")
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := syntax.Position()
			file = fmt.Sprintf("%s:%d:%d", file, line, column)
			reason = cmp.Or(pastedCharacter(content, line, column), reason)
		}
		return fmt.Errorf("%s: %s; the file is TOML, with lines such as http = \"127.0.0.1:8722\"", file, reason)
	}
	if version, isNumber := values["version"].(int64); version > fileVersion {
		return datadir.NewerFormat(file, int(version), fileVersion)
	} else if !isNumber && values["version"] != nil {
		return fmt.Errorf("%s:%d: version: it takes a whole number, such as %d", file, lineOf(content, "version"), fileVersion)
	}
	delete(values, "version")
	for _, key := range slices.Sorted(maps.Keys(values)) {
		source := fmt.Sprintf("%s:%d", file, lineOf(content, key))
		if err := applyKey(flags, key, values[key], filepath.Dir(file), source); err != nil {
			return fmt.Errorf("%s: %s: %w", source, key, err)
		}
	}
	return nil
}

// pastedCharacter names a curly quote or a no-break space, of which the parser shows only the first byte.
func pastedCharacter(content []byte, line, column int) string {
	lines := strings.Split(string(content), "\n")
	if line < 1 || line > len(lines) || column < 1 || column > len(lines[line-1]) {
		return ""
	}
	if found, size := utf8.DecodeRuneInString(lines[line-1][column-1:]); size > 1 {
		return fmt.Sprintf("%#U cannot stand here; type a plain space or quote", found)
	}
	return ""
}

func applyKey(flags *pflag.FlagSet, key string, value any, folder, source string) error {
	flag := flags.Lookup(strings.ReplaceAll(key, "_", "-"))
	if _, isTable := value.(map[string]any); isTable && flag == nil {
		return errors.New("the file has no [sections]; remove this line, and keep the settings under it")
	} else if flag == nil {
		var keys []string
		flags.VisitAll(func(known *pflag.Flag) { keys = append(keys, Key(known.Name)) })
		return fmt.Errorf("there is no such setting; there are %s", strings.Join(keys, ", "))
	}
	if flag.Changed {
		return nil
	}
	annotate(flag, sourceAnnotation, source)
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	texts := make([]string, len(items))
	for i, item := range items {
		switch item.(type) {
		case map[string]any, []any:
			return errors.New("it takes plain values, not a table or a list of lists")
		}
		if texts[i] = fmt.Sprint(item); flag.Annotations[pathAnnotation] != nil {
			texts[i] = resolve(texts[i], folder)
		}
	}
	list, takesList := flag.Value.(pflag.SliceValue)
	switch {
	case isList && takesList:
		flag.Changed = true
		return list.Replace(texts)
	case isList && flag.Annotations[joinedAnnotation] == nil:
		return errors.New("it takes one value, not a list")
	}
	return set(flag, strings.Join(texts, ","))
}

// resolve does for a path in the file what the shell would do for a flag.
func resolve(path, folder string) string {
	if rest, inHome := strings.CutPrefix(filepath.ToSlash(path), "~/"); inHome {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

// Explain adds to an error about flags where those were set, if not on the command line.
func Explain(flags *pflag.FlagSet, err error) error {
	if err == nil {
		return nil
	}
	mentioned := regexp.MustCompile(`--[a-z-]+`).FindAllString(err.Error(), -1)
	flags.VisitAll(func(flag *pflag.Flag) {
		if source := flag.Annotations[sourceAnnotation]; source != nil && slices.Contains(mentioned, "--"+flag.Name) {
			err = fmt.Errorf("%w (--%s is set by %s)", err, flag.Name, source[0])
		}
	})
	return err
}

func set(flag *pflag.Flag, value string) error {
	flag.Changed = true
	err := flag.Value.Set(value)
	if want := map[string]string{"bool": "true or false", "int": "a whole number"}[flag.Value.Type()]; err != nil && want != "" {
		return fmt.Errorf("it takes %s, not %q", want, value)
	}
	return err
}

func lineOf(content []byte, key string) int {
	start := regexp.MustCompile(`^[\s\["']*` + regexp.QuoteMeta(key) + `\b`)
	return 1 + max(0, slices.IndexFunc(strings.Split(string(content), "\n"), start.MatchString))
}
