-- Times are Unix nanoseconds, and seq is a message's place in MCPX_EVENTS.

CREATE TABLE meta (
    name       TEXT,    -- of this database, among the projectors of one log
    log        TEXT,    -- the identity of the stream
    position   INTEGER, -- the last message projected
    arrived    INTEGER, -- when that message arrived
    generation INTEGER  -- counts the rebuilds
);

-- A row with an empty name stands for the proxy itself.
CREATE TABLE servers (id INTEGER PRIMARY KEY, proxy TEXT, name TEXT, UNIQUE (proxy, name));
CREATE INDEX servers_by_name ON servers (name);

CREATE TABLE states (
    server    INTEGER PRIMARY KEY,
    status    INTEGER, -- a rank, the worst first; NULL until the server has an event
    class     INTEGER, -- of the active failure
    active    INTEGER, -- its seq
    cause     TEXT,
    since     INTEGER,
    last_seen INTEGER,
    muted     INTEGER, -- when its mute runs out; 0 if it has none
    connected INTEGER,
    fold      BLOB,
    tallies   BLOB,
    incident  BLOB     -- the open one
);
CREATE INDEX states_muted ON states (muted) WHERE muted;

-- The bodies of a class's events refer to its phrases.
CREATE TABLE classes (id INTEGER PRIMARY KEY, kind TEXT, code TEXT, survived INTEGER, phrases BLOB);

CREATE TABLE events (
    seq    INTEGER PRIMARY KEY,
    proxy  INTEGER,
    id     TEXT,
    server INTEGER,
    time   INTEGER,
    class  INTEGER,
    shape  INTEGER, -- a hash, for an unclassified failure
    size   INTEGER, -- in the log
    body   BLOB,
    UNIQUE (proxy, id)
);
CREATE INDEX events_by_server ON events (server, time, class);
CREATE INDEX events_by_class ON events (class, time, server, shape);

-- Failures by minute and by hour.
CREATE TABLE rollups (
    width INTEGER, bucket INTEGER, class INTEGER, count INTEGER,
    PRIMARY KEY (width, bucket, class)
) WITHOUT ROWID;

-- Those that have ended. The mask has a bit for each class, modulo 63.
CREATE TABLE incidents (
    server INTEGER, ended INTEGER, started INTEGER, mask INTEGER, runs BLOB,
    PRIMARY KEY (server, ended)
) WITHOUT ROWID;
CREATE INDEX incidents_by_start ON incidents (started, mask);

-- Every request and every result. An attempt is the last word on an id.
CREATE TABLE fixes (
    seq INTEGER PRIMARY KEY, server INTEGER, id TEXT, time INTEGER,
    asker TEXT, fixer_key TEXT, code TEXT, mode TEXT, outcome TEXT, undo_of TEXT, body TEXT
);
CREATE INDEX fixes_by_id ON fixes (id, server);
CREATE INDEX fixes_by_server ON fixes (server, time);
CREATE INDEX fixes_by_time ON fixes (time, id);
CREATE INDEX fixes_undone ON fixes (undo_of) WHERE undo_of != '';
CREATE VIEW attempts AS SELECT * FROM fixes f WHERE NOT EXISTS (
    SELECT 1 FROM fixes g WHERE g.id = f.id AND g.server = f.server AND g.seq != f.seq
    AND (g.outcome != '', g.time, g.body, g.seq) > (f.outcome != '', f.time, f.body, f.seq)
);

CREATE TABLE rejected (
    seq INTEGER PRIMARY KEY, server INTEGER, id TEXT, time INTEGER, reason TEXT, start TEXT,
    UNIQUE (server, id)
);
CREATE INDEX rejected_by_time ON rejected (time, server);

-- What retention has to know of the messages that are not in events.
CREATE TABLE ledger (server INTEGER, seq INTEGER, size INTEGER, PRIMARY KEY (server, seq)) WITHOUT ROWID;
CREATE TABLE repeats (server INTEGER, original INTEGER, seq INTEGER, PRIMARY KEY (server, original, seq)) WITHOUT ROWID;

CREATE TABLE checkpoints (server INTEGER PRIMARY KEY, seq INTEGER, through INTEGER, rejected INTEGER, body TEXT);
CREATE TABLE trimmed_fixes (
    server INTEGER, fixer_key TEXT, outcome TEXT, count INTEGER,
    PRIMARY KEY (server, fixer_key, outcome)
) WITHOUT ROWID;

-- Changes of state that may not be published yet, by the position they were committed at.
CREATE TABLE outbox (position INTEGER PRIMARY KEY, changes BLOB);

CREATE TABLE beats (proxy TEXT PRIMARY KEY, time INTEGER, overdue INTEGER, dropped INTEGER, spool_bytes INTEGER) WITHOUT ROWID;

-- For people with the sqlite3 shell.
CREATE VIEW history AS
SELECT e.id, strftime('%Y-%m-%dT%H:%M:%fZ', e.time / 1e9, 'unixepoch') AS time, s.proxy, s.name AS server, c.kind, c.code
FROM events e JOIN servers s ON s.id = e.server JOIN classes c ON c.id = e.class;

INSERT INTO classes VALUES (1, 'registered', '', 0, NULL), (2, 'noise', '', 0, NULL), (3, 'ok', '', 0, NULL), (4, 'removed', '', 0, NULL);
