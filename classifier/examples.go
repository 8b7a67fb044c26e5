package classifier

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpx-diag/mcpx/schema"
)

// An example is an event that must get its rule's code (a hit), or must not (a near miss).
type example struct {
	at    position
	event schema.Event
	hit   bool
}

// addExample reads facts as key=value, and takes the rest of the line as the message.
func (p *parser) addExample(text string, hit bool) error {
	if !p.source.withExamples {
		return nil
	}
	e := example{at: p.at, hit: hit}
	var err error
	for err == nil {
		first, rest, _ := strings.Cut(text, " ")
		key, value, found := strings.Cut(first, "=")
		if !found || !slices.Contains(factKeys, key) {
			break
		}
		text, err = rest, setFact(&e.event, key, value)
	}
	if e.event.Stderr != "" {
		e.event.Stderr = text
	} else {
		e.event.Message = text
	}
	p.rule.examples = append(p.rule.examples, e)
	return err
}

func setFact(event *schema.Event, key, value string) error {
	var err error
	switch key {
	case "transport":
		event.Transport = value
	case "phase":
		event.Phase = value
	case "errno":
		event.Errno = value
	case "signal":
		event.Signal = value
	case "stderr":
		event.Stderr = value
	case "survived":
		event.Survived, err = strconv.ParseBool(value)
	case "http_status":
		event.HTTPStatus, err = strconv.Atoi(value)
	case "exit_code":
		event.ExitCode = new(int)
		*event.ExitCode, err = strconv.Atoi(value)
	}
	if err != nil {
		return fmt.Errorf("%q is no value for %s", value, key)
	}
	return nil
}

// checkExamples runs each example through the whole rule set. It leaves out the
// model, so that a new release of that cannot make a team's file fail.
func (c *Classifier) checkExamples() error {
	var mistakes []error
	set := c.ruleSet()
	for _, r := range set.rules {
		for _, e := range r.examples {
			got := c.stamp(e.event, nil)
			switch {
			case !e.hit && got.Code == r.entry.Code:
				mistakes = append(mistakes, fmt.Errorf("%s: this near miss gets %s by rule %s", e.at, describe(got.Code), got.Rule))
			case e.hit && !set.applies(r, &e.event):
				mistakes = append(mistakes, fmt.Errorf("%s: rule %s does not match this example", e.at, r.name))
			case e.hit && got.Code != r.entry.Code:
				mistakes = append(mistakes, fmt.Errorf("%s: rule %s matches this example, but rule %s outweighs it with %s", e.at, r.name, got.Rule, describe(got.Code)))
			}
		}
	}
	return errors.Join(mistakes...)
}

func (set *ruleSet) applies(r *rule, event *schema.Event) bool {
	t := set.examine(event)
	defer t.release()
	for m, matched := range t.heaviestFirst(r.weight) {
		if matched == r && t.holds(m) {
			return true
		}
	}
	return false
}

func describe(code schema.Code) string {
	if code == "" {
		return `"harmless"`
	}
	return string(code)
}
