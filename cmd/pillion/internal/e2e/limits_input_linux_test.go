package e2e

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"golang.org/x/sys/unix"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
)

// capMemory ends the host if it ever maps that much more than it has now. The cap is relative because
// the race detector maps a great deal at the start.
func capMemory(t *testing.T, h *rig.Host, more uint64) {
	pid := h.Process(t, rig.RoleHost).Pid
	_, rest, _ := strings.Cut(rig.ReadFile(t, fmt.Sprintf("/proc/%d/status", pid)), "VmData:")
	var kib uint64
	_, err := fmt.Sscan(rest, &kib)
	rig.Check(t, err)
	rig.Check(t, unix.Prlimit(pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: kib<<10 + more, Max: kib<<10 + more}, nil))
}

// endlessText is the body of a client that never stops sending.
type endlessText struct{}

func (endlessText) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte("a"), len(p))), nil
}

// postEndlessly declares that length, or none if it is -1.
func postEndlessly(t *testing.T, a rig.API, path string, length int64) rig.Response {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.URL+path, io.MultiReader(strings.NewReader(`{"a": "`), endlessText{}))
	rig.Check(t, err)
	request.Header.Set("Content-Type", "application/json")
	request.ContentLength = length
	response, err := a.HTTP().Do(request)
	rig.Check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	rig.Check(t, err)
	return rig.Response{Status: response.StatusCode, Body: body}
}

// pngClaiming returns a small file whose header gives it that side.
func pngClaiming(t *testing.T, side uint32) []byte {
	file := rig.PNG(t, 100)
	header := file[12:33] // type, width, height, five flags, checksum
	binary.BigEndian.PutUint32(header[4:], side)
	binary.BigEndian.PutUint32(header[8:], side)
	binary.BigEndian.PutUint32(header[17:], crc32.ChecksumIEEE(header[:17]))
	return file
}

// sparseFile returns the path of a file of zeros that takes no room.
func sparseFile(t *testing.T, dir string, size int64) string {
	path := rig.WriteFile(t, filepath.Join(dir, "zeros"), "")
	rig.Check(t, os.Truncate(path, size))
	return path
}

func wantHTTPRefusal(t *testing.T, r rig.Response, status int, words ...string) {
	t.Helper()
	wantSame(t, fmt.Sprintf("the status of %.300s", r.Body), r.Status, status)
	wantWords(t, string(r.Body), words...)
}

// Every call has a deadline, and one turn stays open through them all. The limits on turns and
// streams are in TestLimitsOnTurnsAndStreams.
func TestInputPastEachLimit(t *testing.T) {
	t.Parallel()
	h := rig.StartHost(t, rig.Options{Config: rig.Map{"push": rig.Map{"allowed_targets": []string{"127.0.0.1"}}}})
	c := h.Client(t)
	bystander := c.Stream(t, "gate bystander ~~ say unharmed")
	open := reachGate(t, h, "bystander")
	capMemory(t, h, 1<<30)
	long := func(n int) string { return strings.Repeat("a", n) }

	t.Run("a body", func(t *testing.T) {
		for path, length := range map[string]int64{"/a2a": -1, "/a2a/rest/message:send": 1 << 40, "/v1/markdown": 32<<20 + 1} {
			wantHTTPRefusal(t, postEndlessly(t, h.API, path, length), http.StatusRequestEntityTooLarge, "limits.body_bytes")
		}
		_, err := rig.GRPC.Client(t, h.API).SendMessage(t.Context(), rig.Message(long(32<<20)))
		wantWords(t, fmt.Sprint(err), "larger than max", "33554432")
	})

	t.Run("nesting", func(t *testing.T) {
		for _, path := range []string{"/a2a", "/a2a/rest/message:send", "/v1/markdown"} {
			wantHTTPRefusal(t, h.Do(t, http.MethodPost, path, strings.Repeat("[", 1<<20)), http.StatusBadRequest, "limits.nesting")
		}
		deep := rig.Map{}
		for range 64 {
			deep = rig.Map{"in": deep}
		}
		wantRefusal(t, rig.GRPC.Client(t, h.API), rig.Message("", rig.With(a2a.NewDataPart(deep))), a2a.ErrInvalidParams, "limits.nesting")
	})

	t.Run("a body of tiny values", func(t *testing.T) {
		values := strings.Repeat(`{"":0},`, 2<<20) + "0"
		for path, body := range map[string]string{
			"/a2a/rest/message:send": `{"message": {"metadata": {"a": [` + values + `]}}}`,
			"/v1/markdown":           `{"texts": [` + values + `]}`,
		} {
			wantHTTPRefusal(t, h.Do(t, http.MethodPost, path, body), http.StatusBadRequest, "250000 values")
		}
		c, m := rig.GRPC.Client(t, h.API), rig.Message("", rig.With(a2a.NewDataPart(rig.Map{"a": make([]any, 250_000)})))
		_, sent := c.SendMessage(t.Context(), m)
		var streamed error
		for _, err := range c.SendStreamingMessage(t.Context(), m) {
			streamed = err
		}
		wantA2AError(t, sent, a2a.ErrInvalidParams, "250000 values")
		wantA2AError(t, streamed, a2a.ErrInvalidParams, "250000 values")
	})

	t.Run("a message", func(t *testing.T) {
		textLimit := untilListed(t, h.API, rig.CodexID, catalog.Ready).TextLimit
		var parts []*a2a.Part
		for range 256 {
			parts = append(parts, a2a.NewTextPart("more"))
		}
		for i, past := range []struct {
			option rig.Option
			kind   error
			words  string
		}{
			{rig.With(parts...), a2a.ErrInvalidParams, "256 parts"},
			{func(r *a2a.SendMessageRequest) { r.Message.SetMeta("note", long(256<<10)) }, a2a.ErrInvalidParams, "256 KiB"},
			{rig.Pick(rig.Map{"instructions": long(128 << 10), "outputSchema": rig.Map{"title": long(128 << 10)}}), a2a.ErrInvalidParams, "256 KiB"},
			{rig.With(a2a.NewTextPart(long(textLimit))), a2a.ErrInvalidParams, fmt.Sprint("takes ", textLimit)},
			{withMessageID(long(257)), a2a.ErrInvalidParams, "256 bytes"},
			{rig.After(&a2a.Task{ContextID: long(257)}), a2a.ErrInvalidParams, "256 bytes"},
			{rig.On(&a2a.Task{ID: a2a.TaskID(long(257))}), a2a.ErrInvalidParams, "256 bytes"},
			{rig.With(attachment("just.png", "image/png", pngClaiming(t, 8193))), a2a.ErrUnsupportedContentType, "64 megapixels"},
			{rig.With(attachment("vast.png", "image/png", pngClaiming(t, 1<<20))), a2a.ErrUnsupportedContentType, "64 megapixels"},
			{rig.With(attachedURL("file://" + sparseFile(t, h.Workspace, 8<<30))), a2a.ErrUnsupportedContentType, "limits.body_bytes"},
		} {
			binding := rig.Bindings10[i%len(rig.Bindings10)]
			wantRefusal(t, binding.Client(t, h.API), rig.Message("say refused", past.option), past.kind, past.words)
		}
	})

	t.Run("a page", func(t *testing.T) {
		_, err := c.ListTasks(t.Context(), &a2a.ListTasksRequest{PageSize: 101})
		wantA2AError(t, err, a2a.ErrInvalidParams, "100")
		for _, path := range []string{"/v1/tasks", "/v1/contexts", "/v1/contexts/" + bystander.Task.ContextID} {
			wantHTTPRefusal(t, h.Do(t, http.MethodGet, path+"?limit=101", nil), http.StatusUnprocessableEntity, "limit", "100")
		}
	})

	t.Run("notes and Markdown", func(t *testing.T) {
		notes := "/v1/contexts/" + bystander.Task.ContextID + "/notes"
		wantHTTPRefusal(t, h.Do(t, http.MethodPut, notes, rig.Map{"text": long(64<<10 + 1), "version": 0}), http.StatusBadRequest, "64 KiB")
		wantHTTPRefusal(t, h.Do(t, http.MethodPost, "/v1/markdown", rig.Map{"texts": []string{long(64 << 10), "a"}}), http.StatusBadRequest, "65536")
		wantHTTPRefusal(t, h.Do(t, http.MethodPost, "/v1/markdown", rig.Map{"texts": make([]string, 101)}), http.StatusUnprocessableEntity, "100")
	})

	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer receiver.Close()
	t.Run("webhooks", func(t *testing.T) {
		add := func(n int) error {
			_, err := c.CreateTaskPushConfig(t.Context(), &a2a.PushConfig{TaskID: bystander.Task.ID, ID: fmt.Sprint(n), URL: receiver.URL})
			return err
		}
		for n := range 10 {
			rig.Check(t, add(n))
		}
		wantWords(t, fmt.Sprint(add(10)), "10", "push")
	})

	t.Run("the configuration", func(t *testing.T) {
		await := func(words string) {
			rig.Wait(t, "the error "+words, func() bool { return strings.Contains(ownerStatus(t, h).ConfigError, words) })
		}
		rig.Check(t, os.Rename(sparseFile(t, filepath.Dir(h.ConfigFile), 8<<30), h.ConfigFile))
		await("1 MiB")
		rig.WriteFile(t, h.ConfigFile, fmt.Sprintf("executors: {%s: {plugin: %s}}", long(65), rig.CodexID))
		await("64")
	})

	open()
	wantSame(t, "the open turn's answer", rig.Answer(bystander.Finish(t)), "unharmed")
	c.Ask(t, "say still serving")
	var page api.TaskPage
	h.Get(t, "/v1/tasks", &page)
	wantSame(t, "tasks, with none for a refused message", page.Total, 2)
}
