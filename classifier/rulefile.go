package classifier

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mcpx-diag/mcpx/classifier/internal/automaton"
	"github.com/mcpx-diag/mcpx/classifier/internal/phrase"
	"github.com/mcpx-diag/mcpx/schema"
)

const (
	// formatVersion is the newest rule file format that this release reads.
	formatVersion = 1
	// defaultWeight outweighs every built-in rule, since a team knows its own servers.
	defaultWeight = 95
	maxWeight     = 100
	maxMistakes   = 50
)

// A rule ties patterns to a code, or to "harmless" if its entry has no code.
type rule struct {
	name  string
	at    position
	entry schema.CatalogEntry
	// ofTeam is true for a rule from a user's file, whose verdicts the model leaves alone.
	ofTeam bool
	// A harmless rule silences the lighter matches that it covers.
	harmless             bool
	covers               reach
	weight               int
	low                  bool
	matches              []phrase.Pattern
	with, unless, except []phrase.Pattern
	doubts               []phrase.Pattern
	tests                []valueTest
	causes               []template
	fixes                []fixTemplate
	examples             []example
}

// A valueTest holds a captured value against a regular expression.
type valueTest struct {
	name    string
	want    bool
	pattern func() *automaton.Expression
}

// reach is which lines a harmless rule explains.
type reach int

const (
	ownLine reach = iota
	linesBefore
	wholeEvent
)

var reaches = map[string]reach{"line": ownLine, "before": linesBefore, "event": wholeEvent}

type source struct {
	name, text   string
	withExamples bool
	ofTeam       bool
}

type position struct {
	file string
	line int
}

func (p position) String() string { return p.file + ":" + strconv.Itoa(p.line) }

type parser struct {
	set      *ruleSet
	source   source
	at       position
	rule     *rule
	names    map[string]position
	mistakes []error
}

func compile(sources []source) (*ruleSet, error) {
	p := parser{set: &ruleSet{index: phrase.NewIndex(factKeys, nameLeads)}, names: map[string]position{}}
	for _, src := range sources {
		p.parse(src)
	}
	set := p.set
	for name, pattern := range map[string]*phrase.Pattern{
		"@relay": &set.relay, "@warning": &set.warning, "@trouble": &set.trouble, "@gaveup": &set.gaveUp, "@quoting": &set.quoting,
		"@surmise": &set.surmise,
	} {
		var err error
		*pattern, err = set.index.Compile(name)
		p.note(p.at, err)
	}
	if len(p.mistakes) > 0 {
		return nil, errors.Join(p.mistakes[:min(len(p.mistakes), maxMistakes)]...)
	}
	for tag, r := range set.rules {
		for _, pattern := range r.matches {
			set.index.Watch(pattern, tag, r.weight)
		}
		r.matches = nil
	}
	set.index.Finish()
	return set, nil
}

func (p *parser) note(at position, err error) {
	if err != nil {
		p.mistakes = append(p.mistakes, fmt.Errorf("%s: %w", at, err))
	}
}

func (p *parser) parse(src source) {
	p.source, p.at = src, position{file: src.name}
	versioned, before := false, len(p.mistakes)
	for line := range strings.Lines(src.text) {
		p.at.line++
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		key, value, found := strings.Cut(line, ":")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		switch {
		case !versioned:
			if p.note(p.at, checkVersion(key, value)); len(p.mistakes) > before {
				return
			}
			versioned = true
		case !found || value == "":
			p.note(p.at, errors.New(`expected "key: value"`))
		default:
			p.note(p.at, p.readLine(key, value))
		}
	}
	if !versioned {
		p.note(position{src.name, 1}, checkVersion("", ""))
	}
	p.endRule()
}

func checkVersion(key, value string) error {
	version, err := strconv.Atoi(value)
	if key != "version" || err != nil || version < 1 {
		return fmt.Errorf(`a rule file must start with "version: %d"`, formatVersion)
	}
	if version > formatVersion {
		return fmt.Errorf("version %d is newer than this mcpx reads (%d); update mcpx", version, formatVersion)
	}
	return nil
}

func (p *parser) readLine(key, value string) error {
	switch {
	case strings.HasPrefix(key, "@"):
		return p.set.index.Define(key[1:], value)
	case key == "rule":
		return p.startRule(value)
	case p.rule == nil:
		return fmt.Errorf(`%q needs a "rule: NAME" line before it`, key)
	}
	r := p.rule
	switch key {
	case "code":
		return r.setCode(value)
	case "weight":
		return r.setWeight(value)
	case "confidence":
		if r.low = value == "low"; !r.low && value != "high" {
			return errors.New(`the confidence is "high" or "low"`)
		}
		return nil
	case "covers":
		return r.setCovers(value)
	case "match":
		return p.addPattern(&r.matches, value)
	case "with":
		return p.addPattern(&r.with, value)
	case "unless":
		return p.addPattern(&r.unless, value)
	case "except":
		return p.addPattern(&r.except, value)
	case "doubt":
		return p.addPattern(&r.doubts, value)
	case "where":
		return p.addTest(value)
	case "cause":
		cause, err := parseTemplate(value)
		r.causes = append(r.causes, cause)
		return err
	case "fix":
		fix, err := parseFix(value)
		r.fixes = append(r.fixes, fix)
		return err
	case "example", "miss":
		return p.addExample(value, key == "example")
	}
	return fmt.Errorf("unknown key %q; use code, weight, confidence, covers, match, with, unless, except, doubt, where, cause, fix, example or miss", key)
}

func (p *parser) startRule(name string) error {
	p.endRule()
	p.rule = &rule{name: name, at: p.at, weight: defaultWeight, ofTeam: p.source.ofTeam}
	if first, taken := p.names[name]; taken {
		return fmt.Errorf("the name %q is taken by the rule at %s", name, first)
	}
	if name == rulePinned || name == ruleNone || strings.ContainsAny(name, " \t") {
		return fmt.Errorf("a rule cannot be named %q; use a word such as billing.licence", name)
	}
	p.names[name] = p.at
	return nil
}

func (p *parser) endRule() {
	r := p.rule
	if r == nil {
		return
	}
	p.rule, p.set.rules = nil, append(p.set.rules, r)
	switch {
	case r.entry.Code == "" && !r.harmless:
		p.note(r.at, fmt.Errorf(`rule %s needs a "code:" line`, r.name))
	case len(r.matches) == 0:
		p.note(r.at, fmt.Errorf(`rule %s needs a "match:" line`, r.name))
	case p.source.withExamples && !slices.ContainsFunc(r.examples, func(e example) bool { return e.hit }):
		p.note(r.at, fmt.Errorf(`rule %s needs an "example:" line`, r.name))
	default:
		p.note(r.at, r.checkPlaceholders())
	}
}

func (r *rule) setCode(value string) error {
	if r.harmless = value == "harmless"; r.harmless {
		return nil
	}
	var known bool
	if r.entry, known = schema.Get(schema.Code(value)); !known {
		r.entry.Code = schema.UnknownUnclassified // so that the mistake is told once
		return fmt.Errorf(`unknown code %q; use "harmless" or one from 'mcpx doctor list-codes'`, value)
	}
	return nil
}

func (r *rule) setWeight(value string) (err error) {
	if r.weight, err = strconv.Atoi(value); err != nil || r.weight < 0 || r.weight > maxWeight {
		return fmt.Errorf("the weight must be a number from 0 to %d", maxWeight)
	}
	return nil
}

func (r *rule) setCovers(value string) error {
	var known bool
	if r.covers, known = reaches[value]; !known {
		return errors.New(`a rule covers its "line", the lines "before" it, or the whole "event"`)
	}
	return nil
}

func (p *parser) addPattern(to *[]phrase.Pattern, value string) error {
	pattern, err := p.set.index.Compile(value)
	*to = append(*to, pattern)
	return err
}

func (p *parser) addTest(value string) error {
	name, rest, _ := strings.Cut(value, " ")
	operator, source, _ := strings.Cut(strings.TrimSpace(rest), " ")
	if source = strings.TrimSpace(source); operator != "~" && operator != "!~" || source == "" {
		return errors.New(`expected "where: NAME ~ REGEXP" or "where: NAME !~ REGEXP"`)
	}
	if p.source.withExamples {
		if _, err := regexp.Compile(source); err != nil {
			return err
		}
	}
	compiled := sync.OnceValue(func() *automaton.Expression { return automaton.MustCompile(source) })
	p.rule.tests = append(p.rule.tests, valueTest{name, operator == "~", compiled})
	return nil
}

// checkPlaceholders finds a name that no pattern captures and no finder knows.
func (r *rule) checkPlaceholders() error {
	var names []string
	for _, test := range r.tests {
		names = append(names, test.name)
	}
	for _, cause := range r.causes {
		names = cause.appendNames(names)
	}
	for _, fix := range r.fixes {
		names = fix.command.appendNames(fix.label.appendNames(names))
	}
	for _, name := range names {
		captures := func(pattern phrase.Pattern) bool { return slices.Contains(pattern.Captures(), name) }
		if finders[name] == nil && !slices.ContainsFunc(r.matches, captures) {
			return fmt.Errorf("rule %s uses {%s}, which none of its patterns captures", r.name, name)
		}
	}
	return nil
}
