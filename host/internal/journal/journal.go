// Package journal stores conversations and their tasks in SQLite.
//
// A write has reached the operating system when it returns, so it survives the death of the
// process. A power cut can lose the last writes, but cannot corrupt the store.
package journal

import (
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // The driver.
)

//go:embed migrations/*.sql
var migrations embed.FS

// ErrNotFound says that the principal has no such record.
var ErrNotFound = errors.New("not found")

const readers = 4

// A write that finds the log full waits for the disk. At 10,000 pages that is rare, since Sync empties it sooner.
const walPragmas = "_pragma=synchronous(normal)&_pragma=wal_autocheckpoint(10000)&_pragma=journal_size_limit(0)"

// A Journal is one open store. It is safe for concurrent use, and a long read delays no write.
type Journal struct {
	db *sql.DB

	writing sync.Mutex
	writer  *Tx

	reading chan struct{} // one token for each read under way
	mu      sync.Mutex
	idle    []*Tx // read connections, opened on demand
}

// Open opens or creates the store at path and migrates it. An empty path keeps it in memory.
// A store from a newer version is refused untouched.
func Open(path string) (*Journal, error) {
	name := url.URL{Scheme: "file", Path: "/" + rand.Text(), RawQuery: "vfs=memdb"}
	if path != "" {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		// SQLite would create it readable by all, and gives its log files the same mode.
		f, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
		if err != nil {
			return nil, err
		}
		_ = f.Close()
		name = url.URL{Scheme: "file", Path: filepath.ToSlash(absolute), RawQuery: walPragmas}
		if name.Path[0] != '/' {
			name.Path = "/" + name.Path // as in /C:/Users
		}
	}
	name.RawQuery += "&_pragma=busy_timeout(30000)&_pragma=secure_delete(on)&_pragma=cache_size(-512)&_pragma=temp_store(memory)"
	db, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, err
	}
	j := &Journal{db: db, reading: make(chan struct{}, readers)}
	if err = migrate(db); err == nil {
		j.writer, err = connect(db)
	}
	if err != nil {
		_ = db.Close()
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	return j, nil
}

func migrate(db *sql.DB) error {
	ctx := context.Background()
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, files, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	if _, err := db.ExecContext(ctx, "PRAGMA journal_mode = wal"); err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	switch {
	case err != nil:
		return err
	case stored > known:
		return fmt.Errorf("it has format %d, from a newer Pillion, and this one reads up to %d; upgrade Pillion, or use another state_dir", stored, known)
	case stored < known:
		_, err = provider.Up(ctx)
	}
	return err
}

// Write runs f in a transaction. If any of its statements fails, nothing is stored.
func (j *Journal) Write(f func(*Tx)) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	return j.writer.transact("BEGIN IMMEDIATE", f)
}

// peek runs a small read on the writer's connection, whose cache is warm.
func (j *Journal) peek(f func(*Tx)) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	j.writer.err = nil
	f(j.writer)
	return j.writer.err
}

// Sync takes the writes so far to the disk, while others go on. Unless the store is in use just then,
// it also empties the log, which may hold text that has been deleted.
func (j *Journal) Sync() error {
	err := j.borrow(func(tx *Tx) error {
		_, err := tx.conn.ExecContext(context.Background(), "PRAGMA wal_checkpoint(passive)")
		return err
	})
	if err != nil {
		return err
	}
	// The log begins again with the next write, which waits for the disk. Let that be no turn's.
	return j.Write(func(tx *Tx) { tx.exec("PRAGMA user_version = 0") })
}

// read runs f on one consistent view of the store.
func (j *Journal) read(f func(*Tx)) error {
	return j.borrow(func(tx *Tx) error { return tx.transact("BEGIN", f) })
}

// borrow lends a connection that is not the writer's.
func (j *Journal) borrow(use func(*Tx) error) (err error) {
	j.reading <- struct{}{}
	defer func() { <-j.reading }()
	j.mu.Lock()
	var tx *Tx
	if n := len(j.idle); n > 0 {
		tx, j.idle = j.idle[n-1], j.idle[:n-1]
	}
	j.mu.Unlock()
	if tx == nil {
		if tx, err = connect(j.db); err != nil {
			return err
		}
	}
	err = use(tx)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.idle = append(j.idle, tx)
	return err
}

// Close waits for the calls under way. Later ones fail.
func (j *Journal) Close() error {
	for range readers {
		j.reading <- struct{}{}
		defer func() { <-j.reading }()
	}
	j.writing.Lock()
	defer j.writing.Unlock()
	for _, tx := range append(j.idle, j.writer) {
		tx.close()
	}
	j.idle = nil
	return j.db.Close()
}
