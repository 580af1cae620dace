package jsonrpc

import (
	"io"
	"time"
)

// A flood is this many small reads in a row that had next to no wait.
const (
	floodReads = 24
	floodWait  = 300 * time.Microsecond
	floodPause = time.Millisecond
)

// A pacer lets the lines of a flood gather in the pipe. Waking for each one costs more than all the
// work on it, and takes that time from the agent. Lines that come apart are read at once.
type pacer struct {
	io.Reader
	streak int
}

func (p *pacer) Read(buffer []byte) (int, error) {
	if p.streak >= floodReads {
		time.Sleep(floodPause)
	}
	begun := time.Now()
	n, err := p.Reader.Read(buffer)
	if p.streak++; time.Since(begun) > floodWait || n > len(buffer)/2 {
		p.streak = 0
	}
	return n, err
}
