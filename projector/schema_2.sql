-- The servers that have a status, in the order in which they are shown. The columns
-- that filters test repeat those of servers and states; summary holds the whole row.
CREATE TABLE listing (
    status INTEGER, proxy TEXT, name TEXT, id INTEGER,
    class INTEGER, cause TEXT, last_seen INTEGER, connected INTEGER,
    long_failure INTEGER, -- the seq of an active failure that is too long for summary, or 0
    summary BLOB,
    PRIMARY KEY (status, proxy, name)
) WITHOUT ROWID;

-- Failures by hour, server and class, for a block of servers in each row.
CREATE TABLE server_hours (bucket INTEGER, block INTEGER, counts BLOB, PRIMARY KEY (bucket, block)) WITHOUT ROWID;

CREATE INDEX fixes_ended ON fixes (id, server, outcome) WHERE outcome != '';
CREATE INDEX fixes_executed ON fixes (fixer_key, outcome, mode, undo_of) WHERE mode = 'execute' AND outcome != '' AND undo_of = '';
