package host_test

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pillion-dev/pillion/host"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/config"
)

func TestInputIsUsedOrRefusedByName(t *testing.T) {
	workspace, a := t.TempDir(), newAgent("agent")
	state := filepath.Join(workspace, "state")
	h := start(t, host.Config{Workspaces: []string{workspace}, StateDir: state}, host.Options{}, a)
	var picture bytes.Buffer
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 40, 40))))
	notes := writeFile(t, filepath.Join(workspace, "my notes.txt"), []byte("\xEF\xBB\xBFé\r\n"))
	must(t, os.Symlink(filepath.Join(state, "token"), filepath.Join(workspace, "link")))

	run(t, h, api.Message{Parts: []api.Part{
		{Text: "look"},
		{Bytes: picture.Bytes(), MediaType: "application/octet-stream"},
		{URL: "data:image/png;base64," + base64.StdEncoding.EncodeToString(picture.Bytes())},
		{Bytes: []byte("\xFF\xFEh\x00i\x00"), Name: "windows.txt"},
		{URL: "file://" + strings.ReplaceAll(notes, " ", "%20")},
		{Data: []byte(`{"a":1}`)},
	}})
	var got []string
	for _, p := range a.lastTurn().Input {
		got = append(got, p.Text+string(p.Data)+p.MediaType)
	}
	if want := []string{"look", "image/png", "image/png", "hi", "é\r\n", `{"a":1}`}; !slices.Equal(got, want) {
		t.Errorf("the agent got %q, want %q", got, want)
	}

	for says, part := range map[string]api.Part{
		"cut.png): the image is corrupt": {Name: "cut.png", Bytes: picture.Bytes()[:picture.Len()-20]},
		"no.png): the image is corrupt":  {Name: "no.png", MediaType: "image/png", Bytes: []byte("text")},
		"a.pdf":                          {Name: "a.pdf", Bytes: []byte("%PDF-1.7")},
		"audio/wav":                      {MediaType: "audio/wav", Bytes: []byte("RIFF")},
		"UTF-8":                          {Name: "latin1.txt", Bytes: []byte("caf\xe9")},
		"fetches no URL":                 {URL: "http://127.0.0.1:1/a.png"},
		"host's own state":               {URL: "file://" + filepath.Join(workspace, "link")},
		"not a regular file":             {URL: "file://" + workspace},
		"malformed":                      {URL: "data:image/png;base64,@@"},
	} {
		_, err := h.Send(t.Context(), api.Message{Parts: []api.Part{{Text: "look"}, part}})
		refused(t, err, api.UnsupportedContent, "part 2", says)
	}
	blind := picking(t, "look", `{"model": "blind"}`)
	blind.Parts = append(blind.Parts, api.Part{Bytes: picture.Bytes()})
	_, err := h.Send(t.Context(), blind)
	refused(t, err, api.UnsupportedContent, "blind does not take image/png")
	_, err = h.Send(t.Context(), api.Text(" \n"))
	refused(t, err, api.Invalid, "empty")
	_, err = h.Send(t.Context(), api.Text(strings.Repeat("é", 1001)))
	refused(t, err, api.Invalid, "1001 characters")

	if page, err := h.Tasks(t.Context(), api.TaskQuery{}); err != nil || page.Total != 1 {
		t.Errorf("refused messages left %d tasks, %v", page.Total-1, err)
	}
}

func TestAliasesAreHonouredOrRefused(t *testing.T) {
	h := start(t, host.Config{}, host.Options{}, newAgent("agent"))
	with := func(choices, metadata string) api.Message {
		m := picking(t, "hello", choices)
		m.Metadata = []byte(metadata)
		return m
	}
	turn := run(t, h, with(`{"effort": "high"}`, `{"acme": {"effort": "high", "dir": null}, "acme.look": {"tone": "warm"}, "other": 1}`)).Turn
	if turn.Effort != "high" || turn.Options["tone"] != "warm" {
		t.Errorf("ran with %+v", turn)
	}
	for metadata, says := range map[string]string{
		`{"acme": {"effort": "low"}}`:         "disagree",
		`{"acme": {"efort": "high"}}`:         "valid: acme.dir, acme.effort",
		`{"acme": {"look": {"tone": "odd"}}}`: "valid: dry, warm",
		`{"acme": {"dir": 7}}`:                "must be a string",
	} {
		_, err := h.Send(t.Context(), with(`{"effort": "high"}`, metadata))
		refused(t, err, api.Invalid, says)
	}
}

func TestTheOwnersEnvironmentIsFilteredAndNotStored(t *testing.T) {
	a := newAgent("agent")
	h := start(t, host.Config{Executors: map[string]config.Executor{
		"agent": {PassEnv: []string{"PROVIDER_KEY"}},
		"other": {PassEnv: []string{"ACME_ACCESS", "LANG"}},
	}}, host.Options{}, a, newAgent("other"))
	task := run(t, h, picking(t, "hello", `{"env": {"LANG": "C", "PROVIDER_KEY": "k", "ACME_ACCESS": "a", "my_password": "p"}}`))
	if env := a.lastTurn().Env; !slices.Equal(env, []string{"LANG=C"}) || task.History[0].Choices.Env != nil {
		t.Errorf("commands get %q, and the history holds %q", env, task.History[0].Choices.Env)
	}
}

func TestAConversationMovesOnlyIfItsAgentCan(t *testing.T) {
	h := start(t, host.Config{}, host.Options{}, newAgent("agent"), newAgent("rooted"))
	elsewhere, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for executor, moves := range map[string]bool{"agent": true, "rooted": false} {
		first := run(t, h, picking(t, "hello", `{"executor": "`+executor+`"}`))
		m, want := in(first.ContextID, "move"), elsewhere
		m.Choices.Cwd = elsewhere
		if _, err := h.Send(t.Context(), m); !moves {
			want = first.Turn.Cwd
			refused(t, err, api.Invalid, "cannot move", want)
		}
		if got := run(t, h, in(first.ContextID, "where?")).Turn.Cwd; got != want {
			t.Errorf("%s went on in %s, want %s", executor, got, want)
		}
	}
}

func TestALargeDataURLBecomesAFileOfTheHistory(t *testing.T) {
	h := start(t, host.Config{}, host.Options{}, newAgent("agent"))
	var picture bytes.Buffer
	must(t, (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&picture, image.NewGray(image.Rect(0, 0, 400, 400))))
	m := api.Message{ID: "m", Parts: []api.Part{{URL: "data:image/png;base64," + base64.StdEncoding.EncodeToString(picture.Bytes())}}}
	for range 2 {
		if part := run(t, h, m).History[0].Parts[0]; part.File == 0 || part.URL != "" || part.MediaType != "image/png" {
			t.Fatalf("the history holds file %d of type %q, and a URL of %d bytes", part.File, part.MediaType, len(part.URL))
		}
	}
	_, err := h.Send(t.Context(), api.Message{Parts: []api.Part{{Text: "look", Bytes: picture.Bytes()}}})
	refused(t, err, api.Invalid, "part 1")
}
