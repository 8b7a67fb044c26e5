package projector

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"log/slog"
	"slices"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// writer folds messages into a database. Events go in as they come; what many
// of them share, such as a server's row, is written once, at the commit. After
// an error it is good only for closing.
type writer struct {
	*database
	log     *slog.Logger
	classes *classes
	servers map[view.Name]*server
	// published is the position up to which changes of state need no publishing.
	published int64

	eventRows, stateRows *inserter
	listing              lister

	changed []*server
	rollups rollups
	changes changeList

	warnedAt time.Time
}

// server is one server's row in memory.
type server struct {
	id, proxyID int64
	name        view.Name
	fold
	tallies tallies
	open    incident
	// rank is that of the stored rows. A mute or a request for a fix does not give one.
	rank sql.NullInt64
	// cause is the text of the event at causeSeq. failure is nil, or its part of the listing's row.
	cause    string
	failure  []byte
	causeSeq int64
	// base is what the latest checkpoint adds to the rows.
	base checkpoint
	// changed: the row is to be written. outdated: it is to be folded anew first.
	changed, outdated bool
}

// cachedServers bounds the memory that servers take between transactions.
const cachedServers = 25_000

func newWriter(d *database, log *slog.Logger, published int64) *writer {
	classes := loadClasses(d.session)
	return &writer{
		database: d, log: log, published: published,
		classes: classes, listing: newLister(classes),
		servers: map[view.Name]*server{},

		eventRows: newInserter(d.session, "INSERT OR IGNORE INTO events", 9),
		stateRows: newInserter(d.session, "REPLACE INTO states", 12),
	}
}

// begin fails with errReplaced if what the writer remembers is out of date.
func (w *writer) begin() {
	w.exec("BEGIN IMMEDIATE")
	w.checkCurrent()
}

func (w *writer) checkCurrent() {
	if stored := w.readMeta(); stored != w.meta {
		w.fail(errReplaced)
	}
}

func (w *writer) commit() error {
	slices.SortFunc(w.changed, func(a, b *server) int { return cmp.Compare(a.id, b.id) }) // page after page
	for _, s := range w.changed {
		w.saveServer(s)
	}
	w.stateRows.flush()
	w.listing.rows.flush()
	w.rollups.save(w.session)
	w.saveChanges()
	w.exec("UPDATE meta SET position = ?, arrived = ?", w.position, w.arrived)
	w.exec("COMMIT")
	if w.changed = nil; len(w.servers) > cachedServers {
		clear(w.servers)
	}
	return w.err
}

func (w *writer) apply(messages []message) {
	for len(messages) > 0 && w.err == nil {
		count := slices.IndexFunc(messages, func(m message) bool { _, isEvent := m.body.(*schema.Event); return !isEvent })
		switch count {
		case -1:
			count = len(messages)
			w.applyEvents(messages)
		case 0:
			count = 1
			w.applyOther(&messages[0])
		default:
			w.applyEvents(messages[:count])
		}
		w.position, w.arrived = messages[count-1].seq, messages[count-1].arrived
		messages = messages[count:]
	}
}

func (w *writer) applyOther(m *message) {
	if m.body == nil {
		if time.Since(w.warnedAt) > time.Minute {
			w.warnedAt = time.Now()
			w.log.Warn("skipped a message of the log", "seq", m.seq, "reason", schema.Redact(m.skipped.Error()))
		}
		return
	}
	s := w.change(m.owner)
	switch body := m.body.(type) {
	case *checkpoint:
		w.applyCheckpoint(s, m.seq, body)
		return
	case reclassified:
		w.reclassify(s, body.Event)
	case facts:
		w.applyFacts(s, m, body)
	case *bus.FixEnded:
		w.exec("INSERT INTO fixes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", m.seq, s.id, body.ID, instantOf(body.Time),
			body.Asker, body.FixerKey, body.Code, body.Mode, body.Outcome, body.UndoOf, w.encode(body))
	case *schema.Rejected:
		if original := w.number("SELECT seq FROM rejected WHERE server = ? AND id = ?", s.id, body.ID); original != 0 {
			w.exec("INSERT INTO repeats VALUES (?, ?, ?)", s.id, original, m.seq)
		} else {
			w.exec("INSERT INTO rejected VALUES (?, ?, ?, ?, ?, ?)", m.seq, s.id, body.ID, instantOf(body.Time), body.Reason, body.Start)
		}
	}
	w.enterInLedger(s, m)
}

func (w *writer) enterInLedger(s *server, m *message) {
	w.exec("INSERT INTO ledger VALUES (?, ?, ?)", s.id, m.seq, m.size)
	s.weigh(m.seq, m.size)
}

func (s *session) encode(value any) string {
	encoded, err := json.Marshal(value)
	s.fail(err)
	return string(encoded)
}

func (s *session) decode(stored []byte, value any) {
	if json.Unmarshal(stored, value) != nil {
		s.fail(errDamaged)
	}
}

// change returns a server, new if need be, and notes that its row is to be written.
func (w *writer) change(name view.Name) *server {
	s := w.servers[name]
	if s == nil {
		s = w.loadServer(w.serverID(name))
		s.name, s.proxyID = name, w.serverID(view.Name{Proxy: name.Proxy})
		w.servers[name] = s
	}
	if !s.changed {
		s.changed, w.changed = true, append(w.changed, s)
	}
	return s
}

func (w *writer) serverID(name view.Name) int64 {
	if id := w.number("SELECT id FROM servers WHERE name = ? AND proxy = ?", name.Server, name.Proxy); id != 0 {
		return id
	}
	w.exec("INSERT INTO servers VALUES (NULL, ?, ?)", name.Proxy, name.Server)
	return w.number("SELECT last_insert_rowid()")
}

func (s *session) loadServer(id int64) *server {
	loaded := &server{id: id}
	var state, counts, open, base sql.RawBytes
	for range s.query("SELECT status, active, cause, fold, tallies, incident, body FROM states LEFT JOIN checkpoints USING (server) WHERE server = ?", id).
		each(&loaded.rank, &loaded.causeSeq, &loaded.cause, &state, &counts, &open, &base) {
		s.fail(unpack(state, loaded.pack))
		s.fail(unpack(counts, loaded.tallies.pack))
		s.fail(unpack(open, loaded.open.pack))
		if base != nil {
			s.decode(base, &loaded.base)
		}
	}
	return loaded
}

func (w *writer) saveServer(s *server) {
	if s.outdated {
		w.refold(s)
	}
	s.changed = false
	var open any
	if len(s.open) > 0 {
		open = w.blob(s.open.pack)
	}
	active := s.active(w.classes)
	cause := w.causeOf(s, active)
	if s.FirstSeen != 0 {
		rank := rankOf(s.condition(w.classes).status)
		if s.rank.Valid && s.rank.Int64 != rank {
			w.listing.remove(s)
		}
		s.rank = sql.NullInt64{Int64: rank, Valid: true}
		w.listing.add(s)
	}
	w.stateRows.add(s.id, s.rank, int64(active.class), active.seq, cause, int64(s.since(s.open)), int64(s.lastSeen()),
		int64(s.muteEnd()), s.isConnected(), w.blob(s.pack), w.blob(s.tallies.pack), open)
}

func (s *server) isConnected() bool {
	return s.Connection != nil && s.rank.Int64 != rankOf(schema.StatusRemoved)
}

func (w *writer) blob(fields func(*packer)) []byte {
	w.classes.plain = pack(w.classes.plain[:0], fields)
	return slices.Clone(w.classes.plain)
}

// causeOf reads the event's row only if an earlier failure has become active again.
func (w *writer) causeOf(s *server, active mark) string {
	if s.causeSeq != active.seq {
		if s.causeSeq, s.cause, s.failure = active.seq, "", nil; active.seq != 0 {
			s.cause = w.classes.event(active.seq).Cause
		}
	}
	return s.cause
}
