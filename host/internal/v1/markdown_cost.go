package v1

import (
	"io"
	"strings"
)

// Some Markdown takes time or memory with the square of its length. These limits are far above
// what anyone writes to be read.
const (
	maxMarks  = 4096 // in one paragraph, of those that may wait for a partner
	maxDepth  = 32   // of quotes and lists opened on one line
	maxGrowth = 64   // of the HTML over its source: each use of a reference repeats its address
)

// tangled reports whether a text would be costly to parse.
func tangled(text string) bool {
	var marks, columns, cells int
	for line := range strings.Lines(text) {
		if strings.Trim(line, " \t\r\n") == "" {
			marks, columns = 0, 0
		}
		for _, mark := range []string{"[", "]", "*", "_", "~", "`", "<"} {
			marks += strings.Count(line, mark)
		}
		if strings.Trim(line, "|-:> \t\r\n\v\f") == "" { // a table pads every row to this one's width
			columns = max(columns, strings.Count(line, "|"))
		}
		if cells += columns; marks > maxMarks || cells > 2*len(text) || depth(line) > maxDepth {
			return true
		}
	}
	return false
}

// depth returns no less than the number of quotes and lists that a line opens.
func depth(line string) int {
	start := line[:len(line)-len(strings.TrimLeft(line, ">-+*0123456789.) \t"))]
	n := strings.Count(start, ">")
	for word := range strings.FieldsSeq(start) {
		if strings.ContainsAny(word[len(word)-1:], "-+*.)") {
			n++
		}
	}
	return n
}

// A boundedPage fails once it is out of room.
type boundedPage struct {
	html []byte
	room int
}

func (p *boundedPage) Write(more []byte) (int, error) {
	if p.room -= len(more); p.room < 0 {
		return 0, io.ErrShortWrite
	}
	p.html = append(p.html, more...)
	return len(more), nil
}
