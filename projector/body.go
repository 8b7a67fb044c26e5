package projector

import (
	"maps"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/mcpx-diag/mcpx/schema"
)

// An event's body holds the fields that have no column. The verdict is half of
// an event and mostly the same throughout a class, so its texts refer to the
// class's phrases where they can. What is left is compressed.

func (all *classes) compress(c *class, e *schema.Event) []byte {
	if c.phrases == nil {
		c.phrases = []string{"", string(e.Severity), string(e.Confidence), e.Rule, e.Cause, e.Transport, e.Phase}
		for _, step := range e.FixSteps {
			c.phrases = append(c.phrases, string(step.Type), step.Label, step.Command, step.URL, step.FixerKey)
		}
		all.session.exec("UPDATE classes SET phrases = ? WHERE id = ?", pack(nil, c.packPhrases), c.id)
	}
	all.plain = pack(all.plain[:0], func(p *packer) { c.packBody(e, p) })
	all.packed = s2.Encode(all.packed[:cap(all.packed)], all.plain)
	return slices.Clone(all.packed)
}

// expand is the reverse of compress. The caller adds id, time and names.
func (all *classes) expand(id classID, body []byte) schema.Event {
	c := all.get(id)
	e := &all.expanded
	*e = schema.Event{Kind: schema.KindFailure, Code: c.Code}
	if !c.id.isFailure() {
		e.Kind = kinds[c.id]
	}
	size, err := s2.DecodedLen(body)
	if err == nil && size <= 2*schema.MaxEventBytes {
		if all.plain, err = s2.Decode(all.plain, body); err == nil {
			all.session.fail(unpack(all.plain, func(p *packer) { c.packBody(e, p) }))
			return *e
		}
	}
	all.session.fail(errDamaged)
	return *e
}

func (c *class) packPhrases(p *packer) {
	packList(p, &c.phrases, func(phrase *string, p *packer) { packText(p, phrase) })
}

// packPhrase writes a text's place among the phrases, counted from 1, or else 0 and the text.
func packPhrase[T ~string](p *packer, phrases []string, text *T) {
	place := 0
	if !p.reading {
		place = slices.Index(phrases, string(*text)) + 1
	}
	switch packInt(p, &place); {
	case place == 0:
		packText(p, text)
	case place < 0 || place > len(phrases):
		p.broken = true
	case p.reading:
		*text = T(phrases[place-1])
	}
}

func (c *class) packBody(e *schema.Event, p *packer) {
	packInt(p, &e.V)
	packInt(p, &e.Revision)
	packFlag(p, &e.Survived)
	packFlag(p, &e.Backfill)
	packPhrase(p, c.phrases, &e.Severity)
	packPhrase(p, c.phrases, &e.Confidence)
	for _, text := range [...]*string{&e.Rule, &e.Cause, &e.Transport, &e.Phase} {
		packPhrase(p, c.phrases, text)
	}
	c.packSteps(p, &e.FixSteps)
	packInt(p, &e.HTTPStatus)
	exited := e.ExitCode != nil
	if packFlag(p, &exited); exited {
		if e.ExitCode == nil {
			e.ExitCode = new(int)
		}
		packInt(p, e.ExitCode)
	}
	for _, text := range [...]*string{&e.Client, &e.Signal, &e.Errno, &e.Message, &e.Stderr, &e.Evidence} {
		packText(p, text)
	}
	packLabels(p, &e.Labels)
	packRare(p, &e.Connection)
}

func (c *class) packSteps(p *packer, steps *[]schema.FixStep) {
	packLength(p, steps)
	for i := range *steps {
		step := &(*steps)[i]
		packPhrase(p, c.phrases, &step.Type)
		for _, text := range [...]*string{&step.Label, &step.Command, &step.URL, &step.FixerKey} {
			packPhrase(p, c.phrases, text)
		}
		packFlag(p, &step.Destructive)
	}
}

func packLabels(p *packer, labels *map[string]string) {
	var keys []string
	if len(*labels) > 0 {
		keys = slices.Sorted(maps.Keys(*labels))
	}
	packList(p, &keys, func(key *string, p *packer) {
		value := (*labels)[*key]
		packText(p, key)
		if packText(p, &value); p.reading {
			if *labels == nil {
				*labels = map[string]string{}
			}
			(*labels)[*key] = value
		}
	})
}
