package projector

import (
	"cmp"
	"slices"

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
	// phrases holds the wording of the class's first verdict, which the bodies of
	// all its events refer to. It is nil until then.
	phrases []string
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
	session  *session
	byID     []*class
	byKey    map[classKey]*class
	plain    []byte // room to work in
	packed   []byte
	expanded schema.Event
}

func loadClasses(s *session) *classes {
	all := &classes{session: s, byID: []*class{{}}, byKey: map[classKey]*class{}}
	var key classKey
	var phrases []byte
	for range s.query("SELECT code, survived, phrases FROM classes ORDER BY id").each(&key.Code, &key.Survived, &phrases) {
		s.fail(unpack(phrases, all.add(key).packPhrases))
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
