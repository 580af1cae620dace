package jsonrpc

import (
	"testing"
	"testing/synctest"
	"time"
)

// A source has size bytes for each read, after a wait.
type source struct {
	wait time.Duration
	size int
}

func (s source) Read([]byte) (int, error) {
	time.Sleep(s.wait)
	return s.size, nil
}

func TestOnlyAFloodOfSmallReadsIsPaced(t *testing.T) {
	const reads = floodReads + 10
	for from, want := range map[source]time.Duration{
		{wait: 0, size: 10}:             10 * floodPause,
		{wait: 2 * floodWait, size: 10}: 0,
		{wait: 0, size: 100}:            0,
	} {
		synctest.Test(t, func(t *testing.T) { // whose clock is simulated
			p, begun := pacer{Reader: from}, time.Now()
			for range reads {
				if n, err := p.Read(make([]byte, 100)); n != from.size || err != nil {
					t.Fatalf("read %d bytes, with the error %v", n, err)
				}
			}
			if added := time.Since(begun) - reads*from.wait; added != want {
				t.Errorf("%+v: pacing added %v, want %v", from, added, want)
			}
		})
	}
}
