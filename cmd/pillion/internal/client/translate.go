package client

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

// PlainRequest is the kind of request of an agent that is not Pillion. Its Title is answered in text.
const PlainRequest executor.RequestKind = "text"

// An artifact is an item's place in the task, and its text.
type artifact struct {
	index int
	text  strings.Builder
}

// apply brings the task up to date. An agent that is not Pillion gives it only answers.
func (s *Stream) apply(event a2a.Event) error {
	if event == nil {
		return errors.New("the agent ended the stream without a word")
	}
	if info := event.TaskInfo(); s.Task.ID == "" {
		s.Task.ID, s.Task.ContextID, s.Task.State = string(info.TaskID), info.ContextID, api.Working
	}
	switch e := event.(type) {
	case *a2a.Message:
		s.Task.State = api.Completed
		return s.artifact(&a2a.Artifact{ID: a2a.ArtifactID(e.ID), Parts: e.Parts}, false, true)
	case *a2a.TaskArtifactUpdateEvent:
		return s.artifact(e.Artifact, e.Append, e.LastChunk)
	case *a2a.TaskStatusUpdateEvent:
		return s.status(e.Status, e.Metadata)
	case *a2a.Task:
		for _, a := range e.Artifacts {
			if err := s.artifact(a, false, e.Status.State != a2a.TaskStateWorking); err != nil {
				return err
			}
		}
		return s.status(e.Status, e.Metadata)
	}
	return nil
}

func (s *Stream) status(status a2a.TaskStatus, metadata map[string]any) error {
	t := &s.Task
	if turn, ok := metadata["pillion"]; ok {
		t.Turn = convert[api.Turn](turn)
	}
	if status.Timestamp != nil {
		t.UpdatedAt = *status.Timestamp
	}
	message := cmp.Or(status.Message, &a2a.Message{})
	var said strings.Builder
	for _, p := range message.Parts {
		if p != nil {
			said.WriteString(p.Text())
		}
	}

	t.Request = nil
	switch status.State {
	case a2a.TaskStateSubmitted:
		t.State = api.Submitted
	case a2a.TaskStateCanceled:
		t.State = api.Canceled
	case a2a.TaskStateCompleted:
		if t.State = api.Completed; len(message.Parts) > 0 && t.Answer() == "" {
			return s.artifact(&a2a.Artifact{ID: a2a.ArtifactID(message.ID), Parts: message.Parts}, false, true)
		}
	case a2a.TaskStateFailed, a2a.TaskStateRejected, a2a.TaskStateAuthRequired:
		t.State = api.Failed
		t.Turn.Error = cmp.Or(t.Turn.Error, &executor.Error{Code: executor.Internal, Message: cmp.Or(said.String(), status.State.String())})
	case a2a.TaskStateInputRequired:
		t.State, t.Request = api.InputRequired, &executor.Request{ID: message.ID, Kind: PlainRequest, Title: said.String()}
		return s.request(message.Parts)
	default:
		t.State = api.Working
	}
	return nil
}

// request reads Pillion's request from a status message.
func (s *Stream) request(parts a2a.ContentParts) error {
	for _, p := range parts {
		if p == nil {
			continue
		}
		if r := convert[struct{ Request *executor.Request }](p.Data()).Request; r != nil && r.ID != "" {
			s.Task.Request = r
		}
		if s.ownPath(p) != "" { // the request was too large for the message
			whole, err := s.client.Task(s.ctx, s.Task.ID)
			s.Task.Request = cmp.Or(whole.Request, s.Task.Request)
			return err
		}
	}
	return nil
}

// ownPath returns the path of a part that stands for more of this task than one message can hold.
func (s *Stream) ownPath(p *a2a.Part) string {
	route := "/v1/tasks/" + s.Task.ID
	if _, rest, ok := strings.Cut(string(p.URL()), route); ok && !s.client.foreign {
		return route + rest
	}
	return ""
}

func (s *Stream) artifact(a *a2a.Artifact, appends, last bool) error {
	if a == nil || a.Name == "omitted" && a.ID == "0" {
		return nil
	}
	known := s.texts[a.ID]
	if known == nil {
		if s.texts == nil {
			s.texts = map[a2a.ArtifactID]*artifact{}
		}
		known = &artifact{index: len(s.Task.Items)}
		s.texts[a.ID], appends = known, false
		s.Task.Items = append(s.Task.Items, api.Item{ID: known.index + 1})
	}
	item := &s.Task.Items[known.index]
	if !appends {
		known.text.Reset()
		if len(a.Parts) > 0 && a.Parts[0] != nil {
			if ours := convert[api.Item](a.Parts[0].Data()); ours.Detail != nil && string(ours.Kind) == a.Name {
				*item = ours
				known.text.WriteString(ours.Text)
				return nil
			}
		}
		item.Kind, item.Detail = executor.KindAnswer, executor.Answer{}
	}

	for _, p := range a.Parts {
		if p == nil {
			continue
		}
		text, err := s.text(item, p)
		if err != nil {
			return err
		}
		known.text.WriteString(text)
	}
	item.Text, item.Size = known.text.String(), max(item.Size, known.text.Len())
	if item.Kind == executor.KindAnswer {
		if item.Size, item.Status = len(item.Text), executor.Running; last {
			item.Status = executor.Completed
		}
	}
	return nil
}

// text returns what a part adds to an item's text.
func (s *Stream) text(item *api.Item, p *a2a.Part) (string, error) {
	switch content := p.Content.(type) {
	case a2a.Data:
		if item.Kind != executor.KindAnswer {
			return convert[map[string]string](content.Value)[item.Kind.TextKey()], nil
		}
		if answer := convert[executor.Answer](content.Value); len(answer.Questions) > 0 && answer.Questions[0].Text != "" {
			item.Detail = answer
			return "", nil
		}
		data, err := json.Marshal(content.Value)
		return string(data) + "\n", err
	case a2a.Raw:
		return fmt.Sprintf("[file %s: %d bytes of %s]\n", p.Filename, len(content), p.MediaType), nil
	case a2a.URL:
		path := s.ownPath(p)
		if path == "" {
			return string(content) + "\n", nil
		}
		body, err := s.client.Open(s.ctx, http.MethodGet, path, nil)
		if err != nil {
			return "", err
		}
		defer body.Close()
		data, err := io.ReadAll(body)
		return string(data), err
	}
	return p.Text(), nil
}
