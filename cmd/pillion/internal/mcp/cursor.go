package mcp

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

// maxOpen bounds a cursor's length. Items after that many running ones wait until one has ended.
const maxOpen = 64

// A cursor says how much of a task has been seen. It holds only facts about what the host stores, so
// it outlasts any process. Items are numbered in order, and never change once they have ended.
type cursor struct {
	status uint32 // see statusSum
	count  int    // the items up to this one have been seen to their end, but for those in open
	open   []mark // in order
}

// A mark is what has been seen of an item.
type mark struct {
	id   int
	head uint32 // see headSum; zero if the item has not been shown
	size int    // of the text that raw events have given
	text uint32 // that text's sum, since a retry replaces an answer
}

func sum(text string) uint32 { return crc32.ChecksumIEEE([]byte(text)) }

// statusSum is zero while a task needs nothing from its supervisor.
func statusSum(task api.Task) uint32 {
	switch {
	case task.Request != nil:
		return sum(task.Request.ID) | 1
	case task.State.Final():
		return 2
	}
	return 0
}

// headSum covers all of an item but its text.
func headSum(item api.Item) uint32 { return sum(string(item.Status)+string(encode(item.Detail))) | 1 }

func running(task api.Task, item api.Item) bool {
	return item.Status == executor.Running && !task.State.Final()
}

// A viewer shows what is new in an item, and returns how much of it has then been seen. If it runs out
// of room it says so, and is not called again.
type viewer func(item api.Item, seen mark) (now mark, full bool)

// advance offers a viewer each item that may have news, and returns the cursor after what it took.
func (c cursor) advance(task api.Task, view viewer) (next cursor, full bool) {
	next.count = c.count
	offer := func(seen mark) {
		item := task.Items[seen.id-1]
		if !full {
			seen, full = view(item, seen)
		}
		if full || running(task, item) {
			next.open = append(next.open, seen)
		}
	}
	for _, seen := range c.open {
		offer(seen)
	}
	for !full && next.count < len(task.Items) && len(next.open) < maxOpen {
		next.count++
		offer(mark{id: next.count})
	}
	if !full {
		next.status = statusSum(task)
	}
	return next, full
}

// format writes the cursor with a checksum that ties it to its task, and catches a slip in copying.
func (c cursor) format(taskID string) string {
	data := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(c.status)), uint64(c.count))
	for _, m := range c.open {
		for _, n := range []uint64{uint64(m.id), uint64(m.head), uint64(m.size), uint64(m.text)} {
			data = binary.AppendUvarint(data, n)
		}
	}
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(data, sum(taskID+string(data))))
}

// parseCursor returns only a cursor that can advance over that task.
func parseCursor(text string, task api.Task) (c cursor, err error) {
	if text == "" || text == "start" {
		return c, nil
	}
	data, _ := base64.RawURLEncoding.DecodeString(text)
	data = data[:max(0, len(data)-crc32.Size)]
	// Whatever this misreads or limits is written differently, and so refused below.
	read := func(least, most uint64) uint64 {
		n, size := binary.Uvarint(data)
		if size <= 0 {
			size = len(data)
		}
		data = data[size:]
		return min(max(n, least), most)
	}
	c.status, c.count = uint32(read(0, math.MaxUint32)), int(read(0, uint64(len(task.Items))))
	for id := 0; len(data) > 0 && id < c.count && len(c.open) < maxOpen; {
		id = int(read(uint64(id+1), uint64(c.count)))
		c.open = append(c.open, mark{id, uint32(read(0, math.MaxUint32)), int(read(0, math.MaxInt)), uint32(read(0, math.MaxUint32))})
	}
	if c.format(task.ID) != text {
		return cursor{}, &failure{api.Invalid, fmt.Sprintf("%.40q is no cursor of task %s", text, task.ID), fixInput,
			`Pass a cursor that pillion_observe gave for this task, or "start".`}
	}
	return c, nil
}
