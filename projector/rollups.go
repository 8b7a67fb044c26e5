package projector

import (
	"cmp"
	"database/sql"
	"slices"
	"time"
)

// The widths of the buckets that failures are counted in.
const minute, hour = instant(time.Minute), instant(time.Hour)

// rollups holds the counts that a transaction adds to the tables rollups and server_hours.
type rollups struct {
	minutes  map[rollupKey]int64
	byServer []serverHour
}

type rollupKey struct {
	width  instant
	bucket int64
	class  classID
}

// serverHour counts one server's failures of one class in one hour.
type serverHour struct {
	bucket, server int64
	class          classID
	count          int64
}

// blockServers is how many servers share a row of server_hours: with more, a
// commit rewrites more, and with fewer, a query reads more rows. It is part of the format.
const blockServers = 64

func (h *serverHour) pack(p *packer) {
	packInt(p, &h.server)
	packInt(p, &h.class)
	packInt(p, &h.count)
}

func compareHours(a, b serverHour) int {
	switch {
	case a.bucket != b.bucket:
		return cmp.Compare(a.bucket, b.bucket)
	case a.server != b.server:
		return cmp.Compare(a.server, b.server)
	}
	return cmp.Compare(a.class, b.class)
}

func (r *rollups) add(s *server, failures run) {
	if !failures.class.isFailure() {
		return
	}
	if r.minutes == nil {
		r.minutes = map[rollupKey]int64{}
	}
	r.minutes[rollupKey{minute, int64(failures.time / minute), failures.class}] += failures.count
	r.byServer = append(r.byServer, serverHour{int64(failures.time / hour), s.id, failures.class, failures.count})
}

func (r *rollups) save(s *session) {
	hours := map[rollupKey]int64{}
	for key, count := range r.minutes {
		hours[rollupKey{hour, key.bucket / int64(hour/minute), key.class}] += count
	}
	for _, counts := range [...]map[rollupKey]int64{r.minutes, hours} {
		for key, count := range counts {
			if count != 0 {
				s.exec("INSERT INTO rollups VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count",
					int64(key.width/minute), key.bucket, int64(key.class), count)
			}
		}
		for key, count := range counts {
			if count < 0 {
				s.exec("DELETE FROM rollups WHERE width = ? AND bucket = ? AND class = ? AND count = 0", key.width/minute, key.bucket, key.class)
			}
		}
	}
	s.addServerHours(r.byServer)
	*r = rollups{}
}

func (s *session) addServerHours(added []serverHour) {
	slices.SortFunc(added, compareHours)
	for len(added) > 0 {
		bucket, block := added[0].bucket, added[0].server/blockServers
		end := slices.IndexFunc(added, func(h serverHour) bool { return h.bucket != bucket || h.server/blockServers != block })
		if end < 0 {
			end = len(added)
		}
		var blob []byte
		var stored sql.NullString
		s.query("SELECT counts FROM server_hours WHERE bucket = ? AND block = ?", bucket, block).scan(&stored)
		if blob, added = mergeHours(stored.String, added[:end]), added[end:]; len(blob) > 0 {
			s.exec("REPLACE INTO server_hours VALUES (?, ?, ?)", bucket, block, blob)
		} else {
			s.exec("DELETE FROM server_hours WHERE bucket = ? AND block = ?", bucket, block)
		}
	}
}

// mergeHours adds sorted counts to the sorted ones of a row, and drops those that come to 0.
func mergeHours(stored string, added []serverHour) []byte {
	in, out := packer{reading: true, in: stored}, packer{out: make([]byte, 0, len(stored)+8)}
	sum := serverHour{bucket: added[0].bucket}
	take := func(next serverHour) {
		if compareHours(sum, next) == 0 {
			sum.count += next.count
			return
		}
		if sum.count != 0 {
			sum.pack(&out)
		}
		sum = next
	}
	for old := sum; in.more(); take(old) {
		for old.pack(&in); len(added) > 0 && compareHours(added[0], old) < 0; added = added[1:] {
			take(added[0])
		}
	}
	for _, next := range added {
		take(next)
	}
	take(serverHour{})
	return out.out
}

// fillServerHours counts the stored events, a class at a time to bound the memory.
func (s *session) fillServerHours() {
	for _, class := range s.numbers("SELECT id FROM classes WHERE id > ?", classRemoved) {
		var counts []serverHour
		h := serverHour{class: classID(class)}
		for range s.query("SELECT time / ?, server, count(*) FROM events INDEXED BY events_by_class WHERE class = ? GROUP BY 1, 2", hour, class).
			each(&h.bucket, &h.server, &h.count) {
			counts = append(counts, h)
		}
		s.addServerHours(counts)
	}
}
