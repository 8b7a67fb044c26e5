package projector

import (
	"cmp"
	"slices"

	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// The listing has each server ready to be shown. Without it, a page of the
// fleet would take a sort of all states, and a look-up of each active failure.

// summary is the blob of a server's row in the listing.
type summary struct {
	Server
	class classID
	rank  int
	// heardOf is 0 for a server that cannot be stale.
	since, lastOK, heardOf, flapsFrom, muteEnd instant

	diagnostic schema.DiagnosticError
	detected   instant
	long       bool
	connected  bool
	connection schema.ConnectionDetail
	health     schema.ConnectionHealth
}

// A summary is packed in three parts: its state, its active failure if it has one, and its connection.

func (s *summary) packState(p *packer) {
	for _, text := range [...]*string{&s.Proxy, &s.Server.Server, &s.Transport, &s.Client} {
		packText(p, text)
	}
	packInt(p, &s.class)
	packInt(p, &s.rank)
	packInt(p, &s.Failures)
	for _, at := range [...]*instant{&s.since, &s.lastOK, &s.heardOf, &s.flapsFrom, &s.muteEnd} {
		packInt(p, at)
	}
	packRare(p, &s.Mute)
	packRare(p, &s.Healing)
}

func (s *summary) packFailure(p *packer, c *class) {
	packFlag(p, &s.long)
	if packPhrase(p, c.phrases, &s.Cause); p.brief {
		return
	}
	packInt(p, &s.detected)
	packPhrase(p, c.phrases, &s.diagnostic.Severity)
	packPhrase(p, c.phrases, &s.diagnostic.CauseType)
	packPhrase(p, c.phrases, &s.Confidence)
	if !s.long {
		packText(p, &s.LastError)
		packText(p, &s.Evidence)
		c.packSteps(p, &s.FixSteps)
	}
}

func (s *summary) packConnection(p *packer) {
	if packFlag(p, &s.connected); !s.connected {
		return
	}
	c, h := &s.connection, &s.health
	for _, text := range [...]*string{&c.Name, &c.Description, &c.CatalogID} {
		packText(p, text)
	}
	packFlag(p, &c.IsDefault)
	packInt(p, &c.OperationCount)
	tracked := c.Health != nil
	if packFlag(p, &tracked); tracked {
		c.Health = h
		packFlag(p, &h.Reachable)
		packInt(p, &h.LastSuccessUnix)
		packText(p, &h.LastError)
	}
}

// longestFailure keeps a row of the listing under 1,000 bytes, past which SQLite gives it a page of its own.
const longestFailure = 600

// packActive gives the failure's part of a summary, whose first byte is 1 if that is long.
func packActive(buffer []byte, c *class, e *schema.Event) []byte {
	s := summary{detected: instantOf(e.Time)}
	s.Cause, s.Confidence, s.Evidence, s.FixSteps, s.LastError = e.Cause, e.Confidence, e.Evidence, e.FixSteps, e.Message
	s.diagnostic.Severity, s.diagnostic.CauseType = e.Severity, e.Rule
	s.long = len(e.Message) > longestFailure
	p := packer{out: buffer[:0]}
	if s.packFailure(&p, c); !s.long && len(p.out)+len(e.Cause) > longestFailure {
		s.long, p.out = true, p.out[:0]
		s.packFailure(&p, c)
	}
	return p.out
}

// lister writes the listing.
type lister struct {
	classes *classes
	rows    *inserter
}

func newLister(all *classes) lister {
	return lister{classes: all, rows: newInserter(all.session, "REPLACE INTO listing", 10)}
}

func (l lister) remove(s *server) {
	l.classes.session.exec("DELETE FROM listing WHERE status = ? AND proxy = ? AND name = ?", s.rank, s.name.Proxy, s.name.Server)
}

// add takes a server whose rank and cause are up to date.
func (l lister) add(s *server) {
	active := s.active(l.classes)
	if active.class != 0 && s.failure == nil {
		e := l.classes.event(active.seq)
		s.failure = packActive(nil, l.classes.get(active.class), &e)
	}
	row := summary{
		class: active.class, rank: int(s.rank.Int64), since: s.since(s.open), lastOK: s.LastOK,
		heardOf: s.heardOf(), flapsFrom: s.flapsFrom(), muteEnd: s.muteEnd(),
	}
	row.Proxy, row.Server.Server, row.Transport, row.Client = s.name.Proxy, s.name.Server, s.Transport.Value, s.Client.Value
	row.Failures, row.Mute, row.Healing = s.failures, s.muteAt(0), s.Healing
	if row.connected = s.Connection != nil; row.connected {
		if row.connection = *s.Connection; row.connection.Health != nil {
			row.health = *row.connection.Health
		}
	}
	p := packer{out: make([]byte, 0, 128+len(s.failure))}
	var longFailure int64
	if row.packState(&p); active.class != 0 {
		p.out, longFailure = append(p.out, s.failure...), active.seq*int64(s.failure[0])
	}
	row.packConnection(&p)
	l.rows.add(s.rank.Int64, s.name.Proxy, s.name.Server, s.id, int64(active.class), s.cause, int64(s.lastSeen()), s.isConnected(), longFailure, p.out)
	s.failure = nil
}

// storedRow is a summary's blob, with the body of its failure if that is long.
type storedRow struct{ summary, body string }

// read unpacks a row, and adds what depends on the clock and on today's catalog.
// It reuses the memory of the row before.
func (s *summary) read(r *reading, row storedRow, stale staleProxies, brief bool) {
	steps := s.FixSteps[:0]
	*s = summary{}
	p := packer{reading: true, in: row.summary, brief: brief}
	if s.packState(&p); s.class != 0 {
		c := r.classes.get(s.class)
		s.FixSteps = steps
		s.packFailure(&p, c)
		if s.Status, s.Code = c.status, c.Code; !brief {
			if s.long {
				e := r.classes.expand(s.class, []byte(row.body))
				s.LastError, s.Evidence, s.FixSteps = e.Message, e.Evidence, e.FixSteps
			}
			d := &s.diagnostic
			d.Code, d.Severity, d.Cause, d.ServerID, d.DetectedAt = c.Code, cmp.Or(d.Severity, c.severity), s.Cause, s.Server.Server, s.detected.time()
			s.Diagnostic, s.LastError = d, cmp.Or(s.LastError, s.Evidence, s.Cause)
		}
	} else if p.broken = p.broken || s.rank < 0 || s.rank >= len(view.Statuses); !p.broken {
		s.Status = view.Statuses[s.rank]
	}
	if !brief {
		if s.packConnection(&p); s.connected {
			s.Connection = &s.connection
		}
	}
	s.Since, s.LastSuccess = s.since.time(), s.lastOK.time()
	s.Stale, s.Flapping = stale.covers(s.Proxy, s.heardOf), isFlapping(s.flapsFrom, r.now)
	if s.muteEnd <= r.now {
		s.Mute = nil
	}
	if p.broken || s.Server.Server == "" {
		r.fail(errDamaged)
	}
}

// rerank moves the servers whose code had another status in the catalog of the release that stored them.
func (d *database) rerank() {
	all := loadClasses(d.session)
	ranks := make([]byte, len(all.byID))
	for _, c := range all.byID[1:] {
		ranks[c.id-1] = '0' + byte(rankOf(c.status))
	}
	const rank = "CAST(substr(?1, class, 1) AS INTEGER)"
	const misplaced = " WHERE class != 0 AND status != " + rank
	if d.number("SELECT 1 FROM states"+misplaced, ranks) == 0 {
		return
	}
	d.script("BEGIN IMMEDIATE")
	for _, table := range []string{"states", "listing"} {
		d.exec("UPDATE "+table+" SET status = "+rank+misplaced, ranks)
	}
	d.script("UPDATE meta SET generation = generation + 1; COMMIT")
}

func rankOf(status schema.Status) int64 { return int64(slices.Index(view.Statuses, status)) }
