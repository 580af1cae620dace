package main

import (
	"cmp"
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
)

func init() { register("store", store) }

// seedTurns is the length of each conversation in a seeded store.
const seedTurns = 10

// store compares a host that holds 100,000 tasks in 10,000 conversations with one that holds a
// hundredth of that, which stands as the floor.
func store(b *bench) {
	size, clients := map[side]int{floor: 100, pillion: 10_000}, map[side]rig.Client{}
	var servers []*server
	for _, who := range []side{floor, pillion} {
		servers = append(servers, &server{side: who, host: b.seeded(size[who])})
	}
	flat := timesFloor(1.25)
	b.row("Start to card on 100,000 tasks (floor: 1,000), ms", b.race(servers, 9, func(s *server) float64 {
		defer s.host.Stop(b)
		return timed(func() {
			s.host.Start(b)
			s.host.Client(b)
		})
	}).median(), flat)

	for _, s := range servers {
		s.host.Start(b)
		clients[s.side] = s.host.Client(b)
		clients[s.side].Ask(b, "hi") // after which Codex has done starting
	}
	// reads makes a row of the time that a read takes, which must give that many entries.
	reads := func(name string, entries int, goal target, read func(*server) int) {
		b.row(name+", ms", b.race(servers, 7, func(s *server) float64 {
			const batch = 5
			return timed(func() {
				for range batch {
					if got := read(s); got != entries {
						b.Fatalf("%s: %d entries, not %d", name, got, entries)
					}
				}
			}) / batch
		}).median(), goal)
	}
	list := func(s *server, request a2a.ListTasksRequest) []*a2a.Task {
		page, err := clients[s.side].ListTasks(rig.Context(b), &request)
		rig.Check(b, err)
		if page.TotalSize < size[s.side]*seedTurns {
			b.Fatalf("ListTasks counts %d tasks", page.TotalSize)
		}
		return page.Tasks
	}
	reads("  ListTasks", 50, flat, func(s *server) int { return len(list(s, a2a.ListTasksRequest{})) })
	reads("  ListTasks by state, with artifacts", 50, flat, func(s *server) int {
		return len(list(s, a2a.ListTasksRequest{Status: a2a.TaskStateCompleted, IncludeArtifacts: true}))
	})
	reads("  ListTasks updated since a time", 50, flat, func(s *server) int {
		return len(list(s, a2a.ListTasksRequest{StatusTimestampAfter: new(time.Now().AddDate(-1, 0, 0))}))
	})
	reads("  GetTask", 1, flat, func(s *server) int { return len(clients[s.side].Task(b, "task-50-1").Artifacts) })

	contexts := func(query string) func(*server) int {
		return func(s *server) int {
			var page api.ContextPage
			s.host.Get(b, "/v1/contexts?"+query, &page)
			return len(page.Contexts)
		}
	}
	reads("A page of 10,000 conversations (floor: 100)", 50, flat, contexts(""))
	reads("  search for a word in one of them", 1, timesFloor(100), contexts("search=topic50x"))
	reads("  search for a word in every turn", 50, timesFloor(100), contexts("search=quokka"))
}

// seeded returns a stopped host with that many conversations: a real one, and older copies of its rows.
func (b *bench) seeded(conversations int) *rig.Host {
	s := b.launch(pillion)[0]
	for turn := 1; turn < seedTurns; turn++ {
		b.ask(s.agent, s.conversation, fmt.Sprint("say turn ", turn, " is about a quokka, and what it eats on the island"), "quokka")
	}
	s.host.Get(b, "/v1/contexts?search=quokka", nil) // a search indexes what is pending
	s.host.Stop(b)

	db, err := sql.Open("sqlite", filepath.Join(s.host.StateDir, "pillion.db")+"?_pragma=synchronous(off)&_pragma=cache_size(-262144)")
	rig.Check(b, err)
	defer db.Close()
	tx, err := db.Begin()
	rig.Check(b, err)
	// multiply adds copy 1, 2 and so on of each row, with these expressions for some columns.
	multiply := func(table string, changed map[string]string) {
		var names string
		rig.Check(b, tx.QueryRow(`SELECT group_concat(name) FROM pragma_table_info(?)`, table).Scan(&names))
		columns := strings.Split(names, ",")
		for i, name := range columns {
			columns[i] = cmp.Or(changed[name], name)
		}
		_, err := tx.Exec(fmt.Sprintf(`WITH RECURSIVE copies (copy) AS (SELECT 1 UNION ALL SELECT copy + 1 FROM copies LIMIT %d)
			INSERT INTO %s SELECT %s FROM copies CROSS JOIN %[2]s`, conversations-1, table, strings.Join(columns, ", ")))
		rig.Check(b, err)
	}
	const created, updated = "created - copy * 60000000", "updated - copy * 60000000"
	shifted := func(column string) string { return fmt.Sprint(column, " + copy * ", seedTurns) }
	multiply("contexts", map[string]string{"key": "key + copy", "id": "id || copy", "thread": "thread || copy", "created": created, "updated": updated})
	multiply("tasks", map[string]string{
		"key": shifted("key"), "id": "format('task-%d-%d', copy, key)", "context": "context + copy", "created": created, "updated": updated,
	})
	multiply("messages", map[string]string{"key": "NULL", "task": shifted("task"), "id": "id || copy"})
	multiply("items", map[string]string{"task": shifted("task")})
	multiply("chunks", map[string]string{"task": shifted("task")})
	// The index keeps no text to copy. Each conversation gets a word of its own.
	_, err = tx.Exec(`INSERT INTO search (rowid, words) SELECT task, format('%s topic%dx', text, (task - 1) / ?1) FROM chunks WHERE task > ?1`, seedTurns)
	rig.Check(b, err)
	rig.Check(b, tx.Commit())
	return s.host
}
