-- Times are Unix microseconds. Columns that end in _json hold the JSON forms of package api.

-- +goose Up
CREATE TABLE contexts (
  key           INTEGER PRIMARY KEY,
  principal     TEXT NOT NULL,
  id            TEXT NOT NULL,
  executor      TEXT NOT NULL,
  title         TEXT NOT NULL,
  cwd           TEXT NOT NULL,
  model         TEXT NOT NULL,
  effort        TEXT NOT NULL,
  options_json  TEXT NOT NULL,
  instructions  TEXT NOT NULL,
  thread        TEXT NOT NULL,
  forked_from   TEXT NOT NULL,
  parent        TEXT NOT NULL,
  created       INTEGER NOT NULL,
  updated       INTEGER NOT NULL,
  -- A deleted context keeps its id, so that a later message to it is an error and no blank thread.
  shelf         TEXT NOT NULL DEFAULT 'open', -- or archived, deleted
  notes         TEXT NOT NULL DEFAULT '',
  notes_version INTEGER NOT NULL DEFAULT 0,
  UNIQUE (principal, id)
) STRICT;
CREATE INDEX contexts_by_use ON contexts (principal, shelf, updated);
CREATE INDEX contexts_by_thread ON contexts (thread) WHERE thread != '';

CREATE TABLE tasks (
  key          INTEGER PRIMARY KEY AUTOINCREMENT, -- never used again, since a caller may hold it across a deletion
  id           TEXT NOT NULL UNIQUE,
  principal    TEXT NOT NULL,
  context      INTEGER NOT NULL,
  executor     TEXT NOT NULL,
  state        TEXT NOT NULL,
  created      INTEGER NOT NULL,
  updated      INTEGER NOT NULL,
  text_only    INTEGER NOT NULL,
  turn_json    TEXT NOT NULL,
  request_json TEXT NOT NULL,
  indexed      INTEGER NOT NULL DEFAULT 0 -- it has ended, and its words are in search
) STRICT;
CREATE INDEX tasks_by_update ON tasks (principal, updated);
CREATE INDEX tasks_by_executor ON tasks (principal, executor, updated);
CREATE INDEX tasks_by_state ON tasks (principal, state, updated);
CREATE INDEX tasks_by_context ON tasks (context);
CREATE INDEX tasks_unindexed ON tasks (indexed) WHERE indexed = 0;

-- Every list reports its total, which must not cost a scan.
CREATE TABLE task_counts (
  principal TEXT NOT NULL,
  executor  TEXT NOT NULL,
  state     TEXT NOT NULL,
  n         INTEGER NOT NULL,
  PRIMARY KEY (principal, executor, state)
) STRICT, WITHOUT ROWID;

-- +goose StatementBegin
CREATE TRIGGER task_added AFTER INSERT ON tasks BEGIN
  INSERT INTO task_counts VALUES (new.principal, new.executor, new.state, 1) ON CONFLICT DO UPDATE SET n = n + 1;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER task_moved AFTER UPDATE OF state ON tasks WHEN old.state != new.state BEGIN
  UPDATE task_counts SET n = n - 1 WHERE principal = old.principal AND executor = old.executor AND state = old.state;
  INSERT INTO task_counts VALUES (new.principal, new.executor, new.state, 1) ON CONFLICT DO UPDATE SET n = n + 1;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER task_removed AFTER DELETE ON tasks BEGIN
  UPDATE task_counts SET n = n - 1 WHERE principal = old.principal AND executor = old.executor AND state = old.state;
  DELETE FROM messages WHERE task = old.key;
  DELETE FROM files WHERE task = old.key;
  DELETE FROM items WHERE task = old.key;
  DELETE FROM chunks WHERE task = old.key;
  DELETE FROM pushes WHERE task = old.key;
  DELETE FROM search WHERE rowid = old.key;
END;
-- +goose StatementEnd

CREATE TABLE messages (
  key          INTEGER PRIMARY KEY,
  task         INTEGER NOT NULL,
  principal    TEXT NOT NULL,
  id           TEXT, -- null where nobody can send it again: an agent's, or a fork's copy
  digest       BLOB,
  message_json TEXT NOT NULL,
  UNIQUE (principal, id)
) STRICT;
CREATE INDEX messages_by_task ON messages (task);

CREATE TABLE files (
  task       INTEGER NOT NULL,
  n          INTEGER NOT NULL,
  name       TEXT NOT NULL,
  media_type TEXT NOT NULL,
  content    BLOB NOT NULL,
  UNIQUE (task, n)
) STRICT;

CREATE TABLE items (
  task        INTEGER NOT NULL,
  n           INTEGER NOT NULL,
  kind        TEXT NOT NULL,
  status      TEXT NOT NULL,
  detail_json TEXT NOT NULL,
  UNIQUE (task, n)
) STRICT;

-- An item's text, by byte offset. An append is one row until it is joined with its neighbours.
CREATE TABLE chunks (
  task INTEGER NOT NULL,
  item INTEGER NOT NULL,
  at   INTEGER NOT NULL,
  text BLOB NOT NULL,
  UNIQUE (task, item, at)
) STRICT;

CREATE TABLE pushes (
  task      INTEGER NOT NULL,
  id        TEXT NOT NULL,
  config    BLOB NOT NULL,
  delivered INTEGER NOT NULL DEFAULT 0,
  UNIQUE (task, id)
) STRICT;
CREATE INDEX pushes_pending ON pushes (delivered) WHERE delivered = 0;

-- The rowid is a task's key, or the negated key of a context for its title.
CREATE VIRTUAL TABLE search USING fts5 (
  words, content = '', contentless_delete = 1, tokenize = 'unicode61 remove_diacritics 2'
);
