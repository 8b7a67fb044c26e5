package settings

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"
)

// What this package notes on a flag.
const (
	pathAnnotation   = "path"
	joinedAnnotation = "joined"
	sourceAnnotation = "source"
)

func annotate(flag *pflag.Flag, name, value string) {
	if flag.Annotations == nil {
		flag.Annotations = map[string][]string{}
	}
	flag.Annotations[name] = []string{value}
}

// JoinedVar declares values with commas between, which the config file may also give as a list.
func JoinedVar(flags *pflag.FlagSet, values *string, name, usage string) {
	flags.StringVar(values, name, "", usage)
	annotate(flags.Lookup(name), joinedAnnotation, "")
}

// PathVar declares a path. In the config file, a relative one starts at that file's folder.
func PathVar(flags *pflag.FlagSet, path *string, name, usage string) {
	flags.StringVar(path, name, "", usage)
	annotate(flags.Lookup(name), pathAnnotation, "")
}

// PathsVar is PathVar for a flag that can be repeated.
func PathsVar(flags *pflag.FlagSet, paths *[]string, name, usage string) {
	flags.StringArrayVar(paths, name, nil, usage)
	annotate(flags.Lookup(name), pathAnnotation, "")
}

// DurationVar declares a duration that can also be given in days.
func DurationVar(flags *pflag.FlagSet, value *time.Duration, name string, initial time.Duration, usage string) {
	*value = initial
	flags.Var((*duration)(value), name, usage)
}

// SizeVar declares a number of bytes, such as 500MB or 2GiB.
func SizeVar(flags *pflag.FlagSet, value *int64, name string, initial int64, usage string) {
	*value = initial
	flags.Var((*size)(value), name, usage)
}

const day = 24 * time.Hour

type duration time.Duration

func (*duration) Type() string { return "duration" }

func (d *duration) String() string {
	if whole := time.Duration(*d); whole > 0 && whole%day == 0 {
		return fmt.Sprintf("%dd", whole/day)
	}
	return time.Duration(*d).String()
}

func (d *duration) Set(text string) error {
	parsed, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		parsed = time.Duration(days) * day
	}
	if err != nil || parsed < 0 {
		return fmt.Errorf("%q is no duration; write it as 90s, 12h or 30d", text)
	}
	*d = duration(parsed)
	return nil
}

type size int64

func (*size) Type() string     { return "size" }
func (s *size) String() string { return humanize.IBytes(uint64(*s)) }

func (s *size) Set(text string) error {
	parsed, err := humanize.ParseBytes(text)
	// The parser would read 1,5GB as 15GB.
	if err != nil || parsed > math.MaxInt64 || strings.Contains(text, ",") {
		return fmt.Errorf("%q is no size; write it as 500MB or 1.5GiB", text)
	}
	*s = size(parsed)
	return nil
}
