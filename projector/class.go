package projector

import (
	"cmp"
	"maps"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/mcpx-diag/mcpx/schema"
)

// class is all that the fold needs to know of an event beside its time. Rows
// and indexes hold its small id.
type class struct {
	id classID
	classKey
	status   schema.Status
	severity schema.Severity
	symptom  bool
	// dictionary is the body of the class's first event. Those that follow share
	// its fix steps and most of its wording, and shrink to a fraction.
	dictionary *s2.Dict
}

type classKey struct {
	Code     schema.Code `json:"code"`
	Survived bool        `json:"survived,omitempty"`
}

type classID int64

// The classes that every database has. All higher ones are failures.
const (
	classRegistered classID = iota + 1
	classNoise
	classOK
	classRemoved
)

var kinds = [...]schema.Kind{
	classRegistered: schema.KindRegistered, classNoise: schema.KindNoise, classOK: schema.KindOK, classRemoved: schema.KindRemoved,
}

func (id classID) isFailure() bool    { return id > classRemoved }
func (id classID) endsIncident() bool { return id == classOK || id == classRemoved }
func (id classID) bit() int64         { return 1 << (id % 63) }

// explains reports whether a failure of this class can be the cause of a symptom.
// One that the server survived is not why it went down.
func (c *class) explains() bool { return !c.symptom && !c.Survived }

// classes is the table of them, as one session sees it.
type classes struct {
	session *session
	byID    []*class
	byKey   map[classKey]*class
	plain   []byte // room to work in
	packed  []byte
}

func loadClasses(s *session) *classes {
	all := &classes{session: s, byID: []*class{{}}, byKey: map[classKey]*class{}}
	var key classKey
	var sample []byte
	for range s.query("SELECT code, survived, sample FROM classes ORDER BY id").each(&key.Code, &key.Survived, &sample) {
		all.add(key).dictionary = s2.MakeDict(sample, nil)
	}
	return all
}

func (all *classes) add(key classKey) *class {
	c := &class{id: classID(len(all.byID)), classKey: key}
	entry, _ := schema.Get(key.Code) // a later release's code counts as the worst
	c.status, c.severity, c.symptom = cmp.Or(entry.Status, schema.StatusFailing), cmp.Or(entry.Severity, schema.SeverityError), entry.Symptom
	if key.Survived {
		c.status = schema.StatusDegraded
	}
	all.byID, all.byKey[key] = append(all.byID, c), c
	return c
}

func (all *classes) get(id classID) *class {
	if id < 0 || int(id) >= len(all.byID) {
		all.session.fail(errDamaged)
		return &class{}
	}
	return all.byID[id]
}

// failure finds or makes the class of a failure.
func (all *classes) failure(key classKey) *class {
	c := all.byKey[key]
	if c == nil {
		c = all.add(key)
		all.session.exec("INSERT INTO classes VALUES (?, 'failure', ?, ?, NULL)", c.id, key.Code, key.Survived)
	}
	return c
}

func (all *classes) of(e *schema.Event) *class {
	if e.Kind == schema.KindFailure {
		return all.failure(classKey{e.Code, e.Survived})
	}
	return all.get(classID(slices.Index(kinds[:], e.Kind)))
}

const maxSample = 4 << 10

// compress returns the body of an event: the fields that have no column.
func (all *classes) compress(c *class, e *schema.Event) []byte {
	all.plain = pack(all.plain[:0], func(p *packer) { packBody(e, p) })
	if c.dictionary == nil {
		sample := slices.Clone(all.plain[:min(len(all.plain), maxSample)])
		c.dictionary = s2.MakeDict(sample, nil)
		all.session.exec("UPDATE classes SET sample = ? WHERE id = ?", sample, c.id)
	}
	all.packed = c.dictionary.Encode(all.packed, all.plain)
	return slices.Clone(all.packed)
}

// expand is the reverse of compress. The caller adds id, time and names.
func (all *classes) expand(id classID, body []byte) schema.Event {
	c := all.get(id)
	e := schema.Event{Kind: schema.KindFailure, Code: c.Code}
	if !c.id.isFailure() {
		e.Kind = kinds[c.id]
	}
	size, err := s2.DecodedLen(body)
	if err == nil && size <= 2*schema.MaxEventBytes && c.dictionary != nil {
		if all.plain, err = c.dictionary.Decode(all.plain, body); err == nil {
			all.session.fail(unpack(all.plain, func(p *packer) { packBody(&e, p) }))
			return e
		}
	}
	all.session.fail(errDamaged)
	return e
}

// packBody puts what a class has in common first, where a sample is sure to hold
// it. The result is never shorter than the least that s2 takes as a dictionary.
func packBody(e *schema.Event, p *packer) {
	packInt(p, &e.V)
	packInt(p, &e.Revision)
	packFlag(p, &e.Survived)
	packFlag(p, &e.Backfill)
	packText(p, &e.Severity)
	packText(p, &e.Confidence)
	packText(p, &e.Rule)
	packList(p, &e.FixSteps, packFixStep)
	packText(p, &e.Cause)
	packText(p, &e.Transport)
	packText(p, &e.Phase)
	packText(p, &e.Client)
	packText(p, &e.Signal)
	packText(p, &e.Errno)
	packInt(p, &e.HTTPStatus)
	exited := e.ExitCode != nil
	if packFlag(p, &exited); exited {
		e.ExitCode = cmp.Or(e.ExitCode, new(int))
		packInt(p, e.ExitCode)
	}
	packText(p, &e.Message)
	packText(p, &e.Stderr)
	packText(p, &e.Evidence)
	packLabels(p, &e.Labels)
	packRare(p, &e.Connection)
}

func packFixStep(step *schema.FixStep, p *packer) {
	packText(p, &step.Type)
	packText(p, &step.Label)
	packText(p, &step.Command)
	packText(p, &step.URL)
	packText(p, &step.FixerKey)
	packFlag(p, &step.Destructive)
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
