package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// openSSE subscribes over REST, and reads nothing of the stream.
func openSSE(t *testing.T, api rig.API, id a2a.TaskID) (http.Header, *bufio.Scanner) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), "POST", api.URL+"/a2a/rest/tasks/"+string(id)+":subscribe", nil)
	rig.Check(t, err)
	client := api.HTTP()
	client.Timeout = rig.Patience
	resp, err := client.Do(req)
	rig.Check(t, err)
	t.Cleanup(func() { resp.Body.Close() })
	lines := bufio.NewScanner(resp.Body)
	lines.Buffer(nil, 4<<20)
	return resp.Header, lines
}

// followLinks joins the text of parts with what their URLs serve.
func followLinks(t *testing.T, api rig.API, parts ...*a2a.Part) string {
	t.Helper()
	var whole strings.Builder
	for _, part := range parts {
		whole.WriteString(part.Text())
		if part.URL() == "" {
			continue
		}
		path, ours := strings.CutPrefix(string(part.URL()), api.URL)
		if !ours {
			t.Fatalf("the link %s does not begin with %s", part.URL(), api.URL)
		}
		r := api.Do(t, "GET", path, nil)
		if stranger := api.As("").Do(t, "GET", path, nil); r.Status != http.StatusOK || stranger.Status != http.StatusUnauthorized {
			t.Fatalf("%s: %d, and %d without a token", path, r.Status, stranger.Status)
		}
		whole.Write(r.Body)
	}
	return whole.String()
}

func TestA2AStreams(t *testing.T) {
	t.Parallel()
	h := rig.StartHost(t, rig.Options{})
	c := h.Client(t)
	quiet := c.Stream(t, "hang").UntilText(t, "hanging")
	header, quietLines := openSSE(t, h.API, quiet.ID)

	t.Run("ten reconnects", func(t *testing.T) {
		var steps []string
		for i := range 10 {
			steps = append(steps, fmt.Sprint("gate reconnect", i), "unicode 500")
		}
		script := model.Steps(append(steps, "gate reconnected")...)
		want, stream := model.Text(script), c.Stream(t, script)
		for i := range 10 {
			// Each reader leaves, and the next joins, while a burst is arriving.
			h.Model.Gate(fmt.Sprint("reconnect", i)).Open()
			seen := rig.Answer(stream.Until(t, func(task *a2a.Task) bool { return len(rig.Answer(task)) > i*len(want)/10 }))
			stream.Close()
			stream = rig.Bindings[i%len(rig.Bindings)].Client(t, h.API).Subscribe(t, stream.Task.ID)
			if again := rig.Answer(stream.Task); !strings.HasPrefix(want, seen) || !strings.HasPrefix(again, seen) {
				t.Fatalf("reconnect %d: %d bytes, and then %d, that do not agree", i, len(seen), len(again))
			}
		}
		h.Model.Gate("reconnected").Open()
		if got := rig.Answer(stream.Finish(t)); got != want {
			t.Errorf("got %d bytes that differ from the %d sent", len(got), len(want))
		}
	})

	t.Run("a large answer and a stalled reader", func(t *testing.T) {
		script := model.Steps("gate fill", "fill 6000000", "gate filled", "say end")
		want, stream := model.Text(script), rig.GRPC.Client(t, h.API).Stream(t, script) // which takes 4 MiB at most
		_, stalled := openSSE(t, h.API, stream.Task.ID)
		h.Model.Gate("fill").Open()
		stream.Until(t, func(task *a2a.Task) bool { return len(rig.Answer(task)) == 6000000 })
		late := rig.GRPC.Client(t, h.API).Subscribe(t, stream.Task.ID)
		h.Model.Gate("filled").Open()
		if got := rig.Answer(stream.Finish(t)); got != want {
			t.Errorf("the stream gave %d bytes, want %d", len(got), len(want))
		}
		if got := followLinks(t, h.API, late.Finish(t).Artifacts[0].Parts...); got != want {
			t.Errorf("a late subscriber got %d bytes, want %d", len(got), len(want))
		}
		onBindings(t, rig.Bindings, h.API, func(t *testing.T, _ rig.Binding, c rig.Client) {
			parts := c.Task(t, stream.Task.ID).Artifacts[0].Parts
			if len(parts) != 1 || parts[0].URL() == "" || followLinks(t, h.API, parts...) != want {
				t.Errorf("GetTask gave %.300v", rig.Convert[any](t, parts))
			}
		})
		var last string
		for stalled.Scan() {
			if strings.HasPrefix(stalled.Text(), "data:") {
				last = stalled.Text()
			}
		}
		if !strings.Contains(last, "TASK_STATE_COMPLETED") {
			t.Errorf("once it read, the stalled reader ended with %.200s: %v", last, stalled.Err())
		}
	})

	t.Run("large output", func(t *testing.T) {
		streamed := c.Stream(t, `exec head -c 300000 /dev/zero | tr '\0' '<'`).Finish(t)
		for _, task := range []*a2a.Task{streamed, c.Task(t, streamed.ID)} {
			parts := rig.Artifacts(task, "command")[0].Parts
			command := rig.Convert[struct {
				Output string
				Size   int
			}](t, parts[0].Data())
			if command.Size != 300000 || len(command.Output) != 64<<10 || followLinks(t, h.API, parts...) != strings.Repeat("<", 300000) {
				t.Errorf("%d parts, with %d of %d bytes", len(parts), len(command.Output), command.Size)
			}
		}
	})

	t.Run("a list of large tasks", func(t *testing.T) {
		first := c.Ask(t, "fill 2100000")
		c.Ask(t, "fill 2100000", rig.After(first))
		var sizes []int
		for request := (a2a.ListTasksRequest{ContextID: first.ContextID, IncludeArtifacts: true}); len(sizes) == 0 || request.PageToken != ""; {
			page, err := rig.GRPC.Client(t, h.API).ListTasks(t.Context(), &request)
			rig.Check(t, err)
			for _, task := range page.Tasks {
				sizes = append(sizes, len(rig.Answer(task)))
			}
			request.PageToken = page.NextPageToken
		}
		if !slices.Equal(sizes, []int{2100000, 2100000}) {
			t.Errorf("the pages held answers of %v bytes", sizes)
		}
	})

	t.Run("an 8 MB screenshot", func(t *testing.T) {
		file := rig.PNG(t, 8_000_000)
		sent := rig.GRPC.Client(t, h.API).Ask(t, "say seen", rig.With(&a2a.Part{Content: a2a.Raw(file), MediaType: "image/png", Filename: "shot.png"}))
		if n := len(h.Model.Last("say seen").Images); n != 1 {
			t.Errorf("the model got %d images", n)
		}
		onBindings(t, rig.Bindings, h.API, func(t *testing.T, _ rig.Binding, c rig.Client) {
			part := c.Task(t, sent.ID).History[0].Parts[1]
			if part.Filename != "shot.png" || part.MediaType != "image/png" || followLinks(t, h.API, part) != string(file) {
				t.Errorf("the history has %.300v", rig.Convert[any](t, part))
			}
		})
	})

	t.Run("keep-alives", func(t *testing.T) {
		if header.Get("X-Accel-Buffering") != "no" || header.Get("Content-Type") != "text/event-stream" {
			t.Errorf("the stream's headers: %v", header)
		}
		for quietLines.Scan() {
			if strings.HasPrefix(quietLines.Text(), ":") {
				return
			}
		}
		t.Errorf("a quiet stream ended without one: %v", quietLines.Err())
	})
}
