package e2e

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func attachment(name, mediaType string, content []byte) *a2a.Part {
	return &a2a.Part{Content: a2a.Raw(content), Filename: name, MediaType: mediaType}
}

func attachedURL(url string) *a2a.Part { return a2a.NewFileURLPart(a2a.URL(url), "") }

func TestWhatAMessageCarries(t *testing.T) {
	t.Parallel()
	moody, _ := moodyPlugin(t)
	h := rig.StartHost(t, rig.Options{
		Codex:  rig.Map{"max_sandbox": "workspace-write"},
		Config: rig.Map{"default_executor": rig.CodexID, "executors": rig.Map{"plain": moody}},
	})
	for name, tests := range map[string]func(*testing.T, *rig.Host){
		"parts": checkParts, "steering": checkSteering, "choices": checkChoices, "aliases": checkAliases,
	} {
		alongside(t, name, func(t *testing.T) { tests(t, h) })
	}

	alongside(t, "an executor refuses what it cannot do", func(t *testing.T) {
		c := h.Client(t)
		wantSame(t, "its capabilities", untilListed(t, h.API, "plain", catalog.Ready).Capabilities, catalog.Capabilities{})
		for key, value := range (rig.Map{
			"approvals": "ask", "sandbox": "read-only", "instructions": "be brief", "outputSchema": rig.Map{"type": "object"}, "options": rig.Map{"summary": "none"},
		}) {
			wantRefusal(t, c, rig.Message("hello", rig.Pick(rig.Map{"executor": "plain", key: value})), a2a.ErrInvalidParams, strings.TrimSuffix(key, "s"))
		}
		s := c.Stream(t, "hang", onExecutor("plain"))
		wantRefusal(t, c, rig.Message("turn left", rig.On(s.Task)), a2a.ErrUnsupportedOperation, "steered")
		wantRefusal(t, c, rig.Message("hello", rig.After(s.Task), onExecutor(rig.CodexID)), a2a.ErrInvalidParams, "new context")
	})
}

func checkParts(t *testing.T, h *rig.Host) {
	c, dir := h.Client(t), subfolder(t, h)
	var encoded bytes.Buffer
	rig.Check(t, png.Encode(&encoded, image.NewGray(image.Rect(0, 0, 40, 30))))
	picture := encoded.Bytes()
	dataURL := "data:image/png;base64," + base64.StdEncoding.EncodeToString(picture)
	inside := func(name, content string) *a2a.Part {
		return attachedURL("file://" + strings.ReplaceAll(rig.WriteFile(t, filepath.Join(dir, name), content), " ", "%20"))
	}

	c.Ask(t, "three pictures", rig.With(attachment("a.png", "image/png", picture), attachedURL(dataURL), inside("b.png", string(picture))))
	wantSame(t, "the images", strings.Join(h.Model.Last("three pictures").Images, " "), strings.Join(slices.Repeat([]string{dataURL}, 3), " "))

	c.Ask(t, "some texts", rig.With(
		a2a.NewTextPart("a second text part"),
		attachment("notes.md", "text/markdown", []byte("\xef\xbb\xbfcafé notes")),
		attachment("wide.txt", "text/plain", []byte("\xff\xfew\x00i\x00d\x00e\x00r\x00")),
		a2a.NewDataPart(rig.Map{"ticket": 4711}),
		inside("my file.go", "package fromfile"),
	))
	wantWords(t, string(h.Model.Last("some texts").Body), "a second text part", `notes.md:\ncafé notes`, `wide.txt:\nwider`, `{\"ticket\":4711}`, "package fromfile")

	web := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the host fetched a URL") }))
	defer web.Close()
	outside := rig.WriteFile(t, filepath.Join(rig.Dir(t), "outside.txt"), "not for the agent")
	rig.Check(t, os.Symlink(outside, filepath.Join(dir, "link.txt")))
	for name, part := range map[string]*a2a.Part{
		"cut.png":     attachment("cut.png", "image/png", picture[:len(picture)-20]),
		"words.png":   attachment("words.png", "image/png", []byte("not a picture")),
		"paper.pdf":   attachment("paper.pdf", "application/pdf", []byte("%PDF-1.7")),
		"audio/wav":   attachment("", "audio/wav", []byte("RIFF")),
		"program.bin": attachment("program.bin", "", []byte{0x7f, 'E', 'L', 'F', 0, 0xff}),
		web.URL:       attachedURL(web.URL + "/a.png"),
		"outside.txt": attachedURL("file://" + outside),
		"link.txt":    attachedURL("file://" + dir + "/link.txt"),
		"absent.txt":  attachedURL("file://" + dir + "/absent.txt"),
		"host.json":   attachedURL("file://" + h.StateDir + "/host.json"),
		dir:           attachedURL("file://" + dir),
	} {
		wantRefusal(t, c, rig.Message("a wrong part", rig.With(part)), a2a.ErrUnsupportedContentType, name)
	}
	wantRefusal(t, c, rig.Message("a wrong part", onExecutor("plain"), rig.With(attachment("a.png", "", picture))), a2a.ErrUnsupportedContentType, "a.png", "image/png")
	wantRefusal(t, c, rig.Message(" \n"), a2a.ErrInvalidParams, "empty")
	wantRefusal(t, c, rig.Message("a wrong part"+strings.Repeat("x", 1<<20)), a2a.ErrInvalidParams, "1048576")
	wantSame(t, "requests to the model", len(h.Model.Requests("a wrong part")), 0)
}

func checkSteering(t *testing.T, h *rig.Host) {
	c := h.Client(t)
	// heard counts how often the conversation holds a prompt.
	heard := func(task *a2a.Task, prompt string) int {
		wantHistory(t, h, task)
		return len(slices.DeleteFunc(h.Model.Last("what came before "+string(task.ID)).Users, func(p string) bool { return p != prompt }))
	}

	s := c.Stream(t, model.Steps("say straight on ", "hang"))
	task := s.UntilText(t, "straight on")
	for key, value := range map[string]string{"sandbox": "workspace-write", "effort": "high", "model": otherModel(t, h).ID} {
		wantRefusal(t, c, rig.Message("say changed", rig.On(task), rig.Pick(rig.Map{key: value})), a2a.ErrInvalidParams, "cannot change")
	}
	steer := model.Steps("gate steered", "say turned left")
	for range 2 {
		wantSame(t, "the steered task", c.Send(t, steer, rig.On(task), withMessageID("steer"), rig.Immediately).ID, task.ID)
	}
	reachGate(t, h, "steered")()
	rig.WantState(t, s.Finish(t), a2a.TaskStateCompleted)
	wantWords(t, rig.Answer(s.Task), "straight on", "turned left")
	wantRefusal(t, c, rig.Message("say too late", rig.On(task)), a2a.ErrUnsupportedOperation, "completed")
	wantSame(t, "times heard", [...]int{heard(task, steer), heard(task, "say changed"), heard(task, "say too late")}, [...]int{1, 0, 0})

	for i := range 10 {
		gate, steer := fmt.Sprint("ending-", i), fmt.Sprint("say raced ", i)
		racing := c.Send(t, model.Steps("gate "+gate, "say done"), rig.After(task), rig.Immediately)
		reachGate(t, h, gate)()
		time.Sleep(time.Duration(i*i) * 200 * time.Microsecond)
		_, err := c.SendMessage(t.Context(), rig.Message(steer, rig.On(racing)))
		ended := untilEnded(t, c, racing.ID)
		rig.WantState(t, ended, a2a.TaskStateCompleted)
		want := 1
		if errors.Is(err, a2a.ErrUnsupportedOperation) {
			want = 0
		} else {
			rig.Check(t, err)
		}
		wantSame(t, fmt.Sprintf("times heard and answered, given the error %v", err),
			[...]int{heard(racing, steer), strings.Count(rig.Answer(ended), "raced")}, [...]int{want, want})
	}
}

// modelWhere returns the first of Codex's models that fits.
func modelWhere(t *testing.T, h *rig.Host, fits func(m catalog.Model, isDefault bool) bool) catalog.Model {
	t.Helper()
	codex := untilListed(t, h.API, rig.CodexID, catalog.Ready)
	i := slices.IndexFunc(codex.Models, func(m catalog.Model) bool { return fits(m, m.ID == codex.DefaultModel) })
	if i < 0 {
		t.Fatalf("no model fits: %+v", codex.Models)
	}
	return codex.Models[i]
}

func otherModel(t *testing.T, h *rig.Host) catalog.Model {
	t.Helper()
	return modelWhere(t, h, func(m catalog.Model, isDefault bool) bool { return !isDefault && !m.Hidden })
}

func checkChoices(t *testing.T, h *rig.Host) {
	c := h.Client(t)
	sent := func(prompt string) string { return string(h.Model.Last(prompt).Body) }

	schema := rig.Map{"type": "object", "properties": rig.Map{"wheels": rig.Map{"type": "integer"}}, "required": []string{"wheels"}, "additionalProperties": false}
	first := c.Ask(t, `say {"n":2}`, rig.Pick(rig.Map{"outputSchema": schema, "instructions": "Speak like a sailor."}))
	wantSame(t, "the structured answer", rig.Answer(first), `{"n":2}`)
	wantWords(t, sent(`say {"n":2}`), `"json_schema"`, `"wheels"`, "Speak like a sailor.")
	h.Post(t, "/v1/contexts/"+first.ContextID+"/release", nil, nil)
	c.Ask(t, "without a schema", rig.After(first))
	wantNoWords(t, sent("without a schema"), `"wheels"`)
	wantSame(t, "the instructions, after a resume", strings.Count(sent("without a schema"), "Speak like a sailor."), 1)
	wantRefusal(t, c, rig.Message("hello", rig.After(first), rig.Pick(rig.Map{"instructions": "Be a pirate."})), a2a.ErrInvalidParams, "instructions")
	wantRefusal(t, c, rig.Message("hello", rig.Pick(rig.Map{"outputSchema": rig.Map{"type": 7}})), a2a.ErrInvalidParams, "outputSchema")
	c.Ask(t, "another context")
	wantNoWords(t, sent("another context"), "sailor")

	for _, option := range []struct{ id, value, sign string }{
		{"summary", "detailed", `"summary":"detailed"`},
		{"serviceTier", "priority", `"service_tier":"priority"`},
		{"webSearch", "live", `"external_web_access":true`},
	} {
		t.Run(option.id, func(t *testing.T) {
			m := modelWhere(t, h, func(m catalog.Model, _ bool) bool {
				// Later models search through a service of OpenAI's, which the scripted provider lacks.
				return m.ID == "gpt-5.5" && slices.ContainsFunc(m.Options, func(o catalog.Option) bool {
					return o.ID == option.id && o.DisplayName != "" && slices.ContainsFunc(o.Values, func(v catalog.Value) bool { return v.ID == option.value })
				})
			})
			pick := func(value any) rig.Option {
				return rig.Pick(rig.Map{"model": m.ID, "options": rig.Map{option.id: value}})
			}
			first := c.Ask(t, "before "+option.id, rig.Pick(rig.Map{"model": m.ID}))
			c.Ask(t, "picking "+option.id, rig.After(first), pick(option.value))
			c.Ask(t, "keeping "+option.id, rig.After(first))
			wantNoWords(t, sent("before "+option.id), option.sign)
			wantWords(t, sent("picking "+option.id), option.sign)
			wantWords(t, sent("keeping "+option.id), option.sign)
			c.Ask(t, "clearing "+option.id, rig.After(first), pick(nil))
			wantNoWords(t, sent("clearing "+option.id), option.sign)
			wantRefusal(t, c, rig.Message("hello", pick("loud")), a2a.ErrInvalidParams, "loud", option.value)
		})
	}
	wantRefusal(t, c, rig.Message("hello", rig.Pick(rig.Map{"options": rig.Map{"volume": "11"}})), a2a.ErrInvalidParams, "volume", "summary")
}

func checkAliases(t *testing.T, h *rig.Host) {
	c, dir, other := h.Client(t), subfolder(t, h), otherModel(t, h).ID
	onMessage := func(keys rig.Map) rig.Option {
		return func(r *a2a.SendMessageRequest) { r.Message.SetMeta("codex", keys) }
	}
	task := c.Ask(t, "exec pwd # by alias", onMessage(rig.Map{"directory": dir, "execution": rig.Map{"model": other, "effort": "high", "summary": "concise"}}))
	wantWords(t, rig.Answer(task), dir)
	request := h.Model.Last("by alias")
	wantSame(t, "the picks", request.Model+" "+request.Effort, other+" high")
	wantWords(t, string(request.Body), `"summary":"concise"`)

	task = c.Ask(t, "say hello", func(r *a2a.SendMessageRequest) { r.SetMeta("codex", rig.Map{"directory": filepath.Base(dir)}) })
	wantSame(t, "a relative directory on the request", rig.Meta(t, task).Cwd, dir)

	for words, options := range map[string][]rig.Option{
		"cwd":                     {onMessage(rig.Map{"directory": rig.Dir(t)})},
		"personality":             {onMessage(rig.Map{"execution": rig.Map{"personality": "friendly"}})}, // No model of this Codex has one.
		"heroic":                  {onMessage(rig.Map{"execution": rig.Map{"effort": "heroic"}})},
		"codex.execution.sandbox": {onMessage(rig.Map{"execution": rig.Map{"sandbox": "workspace-write"}})},
		"disagree":                {onMessage(rig.Map{"execution": rig.Map{"effort": "low"}}), rig.Pick(rig.Map{"effort": "high"})},
		"codex.directory":         {onMessage(rig.Map{"directory": dir}), onExecutor("plain")},
	} {
		wantRefusal(t, c, rig.Message("say hello", options...), a2a.ErrInvalidParams, words)
	}
}
