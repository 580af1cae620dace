package main

import (
	"database/sql"
	"net/url"
	"path/filepath"
	"regexp"

	_ "modernc.org/sqlite" // The driver.

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
)

const storeFile = "pillion.db"

// readStore kills the host, examines the database, and has a new launch list every task.
func (c *campaign) readStore() {
	c.host.Kill(c)
	c.endings = map[string]int{}
	for _, line := range regexp.MustCompile(`task ended: task=(\S+)`).FindAllStringSubmatch(c.host.Logs(), -1) {
		c.endings[line[1]]++
	}

	db, err := sql.Open("sqlite", filepath.Join(c.host.StateDir, storeFile))
	rig.Check(c, err)
	d := &c.database
	rig.Check(c, db.QueryRow(`SELECT
		(SELECT group_concat(integrity_check) FROM pragma_integrity_check),
		(SELECT count(*) FROM tasks),
		(SELECT count(*) FROM tasks WHERE state IN ('completed', 'failed', 'canceled') AND state IN (
			SELECT state FROM task_counts c WHERE n = (SELECT count(*) FROM tasks WHERE state = c.state))),
		(SELECT count(*) FROM contexts),
		(SELECT count(*) FROM tasks WHERE context NOT IN (SELECT key FROM contexts)) +
		(SELECT count(*) FROM messages WHERE task NOT IN (SELECT key FROM tasks)) +
		(SELECT count(*) FROM items WHERE task NOT IN (SELECT key FROM tasks)) +
		(SELECT count(*) FROM chunks WHERE (task, item) NOT IN (SELECT task, n FROM items))`,
	).Scan(&d.integrity, &d.tasks, &d.counted, &d.contexts, &d.orphaned))
	rig.Check(c, db.Close())

	c.host.Start(c)
	for cursor := ""; ; {
		var page api.TaskPage
		c.host.Get(c, "/v1/tasks?items=true&history=true&limit=100&cursor="+url.QueryEscape(cursor), &page)
		c.stored = append(c.stored, page.Tasks...)
		if cursor = page.Next; cursor == "" {
			break
		}
	}
	c.host.Stop(c)
}
