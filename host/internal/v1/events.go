package v1

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/pillion-dev/pillion/host/api"
)

// keepAlive is well within the minute of silence that proxies put up with.
const keepAlive = 15 * time.Second

func (f *face) events(w http.ResponseWriter, r *http.Request, who api.Caller) error {
	release, err := f.core.Hold()
	if err != nil {
		return err
	}
	defer release()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no")

	ctx, cancel := context.WithCancel(r.Context())
	frames := make(chan string)
	go func() {
		defer close(frames)
		for change := range f.core.Changes(ctx, who, r.Header.Get("Last-Event-ID")) {
			data, _ := json.Marshal(change) // only strings and a bool
			frames <- fmt.Sprintf("id: %s\ndata: %s\n\n", change.ID, data)
		}
	}()
	quiet := time.NewTicker(keepAlive)
	defer quiet.Stop()
	for frame, open := ":\n\n", true; open; {
		if _, err := io.WriteString(w, frame); err != nil || http.NewResponseController(w).Flush() != nil {
			break
		}
		select {
		case frame, open = <-frames:
		case <-quiet.C:
			frame = ":\n\n"
		}
	}
	cancel()
	for range frames {
		continue // until the goroutine has ended
	}
	return nil
}
