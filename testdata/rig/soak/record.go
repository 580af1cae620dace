package main

import (
	"fmt"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

// A mark names one message or command, and is part of its text and of all that comes of it. Marks
// of one conversation are numbered in the order of sending.
type mark struct{ conversation, n int }

func (m mark) String() string  { return fmt.Sprintf("soak-%d-%d", m.conversation, m.n) }
func (m mark) context() string { return fmt.Sprint("conversation-", m.conversation) }

var (
	markPattern   = regexp.MustCompile(`soak-(\d+)-(\d+)`)
	answerPattern = regexp.MustCompile(markPattern.String() + `_0`) // the first word of an answer
)

func marksIn(pattern *regexp.Regexp, text string) (marks []mark) {
	for _, found := range pattern.FindAllStringSubmatch(text, -1) {
		conversation, _ := strconv.Atoi(found[1])
		n, _ := strconv.Atoi(found[2])
		marks = append(marks, mark{conversation, n})
	}
	return marks
}

// A record is all that is known of a campaign.
type record struct {
	settings
	took time.Duration

	mu        sync.Mutex // for what the clients add
	turns     []*turn
	sightings []sighting
	actions   map[string]int // what the clients did, and how often

	faults   []fault
	requests []request
	ran      []mark         // the commands that left their line in the log
	endings  map[string]int // by task: how often the host logged its end
	stored   []api.Task     // as a new launch reads them
	database database

	baseline, final usage
}

// A turn is what a client did with one task. Its first message has the mark as its id.
type turn struct {
	mark     mark
	answer   string // if it completes without a steer
	doomed   bool   // the model fails it
	canceled bool   // the client asked for that
	steer    *steer
	commands []*command // that need approval, in order
}

type steer struct {
	mark              mark
	accepted, refused bool // neither, if a fault left it unknown
}

type command struct {
	mark     mark
	approved bool
}

// A sighting is a task as a client had it at one moment.
type sighting struct {
	turn          mark
	asked, at     time.Time // when the call began, and when this was known
	task, context string
	state         api.State
	items         []item
	history       []string // message ids
	afterEnd      bool     // its stream went on after a final state
}

type item struct {
	kind executor.Kind
	text string // of an answer
}

// A fault lasts from its cause until the processes that it hit are gone or running again.
type fault struct {
	name     string
	harmless bool // no turn may fail of it
	from, to time.Time
}

// A request is one call of Codex on the model.
type request struct {
	users   []mark // of the user messages, oldest first
	round   int    // how many tool results follow the last of them
	answers []mark // of the earlier answers
	all     []mark // anywhere in its body
}

// A database is what SQL says of the store.
type database struct {
	integrity                          string
	tasks, counted, contexts, orphaned int
}

func (r *record) add(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *record) count(action string) { r.add(func() { r.actions[action]++ }) }
