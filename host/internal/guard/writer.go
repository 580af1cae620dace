package guard

import (
	"net/http"
	"slices"
	"time"
)

// A writer gives up on a client that stops reading. Its deadline runs only during a write, so a
// stream may be quiet, and a download slow, for any length of time.
type writer struct {
	http.ResponseWriter
	control  *http.ResponseController
	patience time.Duration
}

func newWriter(w http.ResponseWriter, patience time.Duration) *writer {
	return &writer{w, http.NewResponseController(w), patience}
}

// An embedder's writer may have no deadlines, which is no reason to fail.
func (w *writer) arm()    { _ = w.control.SetWriteDeadline(time.Now().Add(w.patience)) }
func (w *writer) disarm() { _ = w.control.SetWriteDeadline(time.Time{}) }

func (w *writer) Write(p []byte) (written int, err error) {
	defer w.disarm()
	for piece := range slices.Chunk(p, 64<<10) {
		w.arm()
		n, err := w.ResponseWriter.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (w *writer) FlushError() error {
	w.arm()
	defer w.disarm()
	return w.control.Flush()
}

func (w *writer) Flush() { _ = w.FlushError() }

func (w *writer) Unwrap() http.ResponseWriter { return w.ResponseWriter }
