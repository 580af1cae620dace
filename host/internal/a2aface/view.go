package a2aface

import (
	"fmt"
	"math"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

const (
	textType = "text/plain"
	jsonType = "application/json"
)

// A view is how one client sees tasks.
type view struct {
	base        string // of links
	history     int    // the most messages
	textOnly    bool
	objectsOnly bool // the SDK's gRPC carries no other data
}

func (c *call) view() view {
	return view{base: c.base, history: math.MaxInt, objectsOnly: c.binding == a2a.TransportProtocolGRPC}
}

func (v view) withHistory(length *int) (view, error) {
	if length != nil {
		if v.history = *length; v.history < 0 {
			return v, api.Errorf(api.Invalid, "historyLength must be 0 or more, not %d", v.history)
		}
	}
	return v, nil
}

func (v view) task(t api.Task) *a2a.Task { return v.sheet(t).snapshot(t) }

// tasks converts as many as fit in one response, and at least one.
func (v view) tasks(page []api.Task) []*a2a.Task {
	tasks, left := []*a2a.Task{}, room(contentRoom+linkRoom)
	for _, t := range page {
		s := v.sheet(t)
		task := s.snapshot(t)
		if !left.take(int(contentRoom-s.content+linkRoom-s.links)) && len(tasks) > 0 {
			break
		}
		tasks = append(tasks, task)
	}
	return tasks
}

// A sheet is one snapshot or event in the making. What does not fit on it becomes a link.
type sheet struct {
	view
	a2a.TaskInfo
	content, links room
}

func (v view) sheet(t api.Task) *sheet {
	v.textOnly = v.textOnly || t.TextOnly
	return &sheet{v, a2a.TaskInfo{TaskID: a2a.TaskID(t.ID), ContextID: t.ContextID}, contentRoom, linkRoom}
}

func (s *sheet) link(path, mediaType string) *a2a.Part {
	return a2a.NewFileURLPart(a2a.URL(s.base+path), mediaType)
}

// taskLink leads to the whole task, for what has no address of its own.
func (s *sheet) taskLink() *a2a.Part { return s.link("/v1/tasks/"+string(s.TaskID), jsonType) }

// snapshot gives room to the status, then the answers, the other items and the history, each the
// newest first.
func (s *sheet) snapshot(t api.Task) *a2a.Task {
	task := &a2a.Task{ID: s.TaskID, ContextID: s.ContextID}
	task.Status, task.Metadata = s.status(t.Status)

	artifacts, omitted := make([]*a2a.Artifact, len(t.Items)), false
	for _, answers := range []bool{true, false} {
		for i, item := range slices.Backward(t.Items) {
			if (item.Kind == executor.KindAnswer) == answers && s.shows(item) {
				artifacts[i] = s.artifact(item)
				omitted = omitted || artifacts[i] == nil
			}
		}
	}
	for _, m := range slices.Backward(t.History[max(0, len(t.History)-s.history):]) {
		message := s.message(m)
		if message == nil {
			omitted = true
			break
		}
		task.History = append(task.History, message)
	}
	slices.Reverse(task.History)

	task.Artifacts = slices.DeleteFunc(artifacts, func(a *a2a.Artifact) bool { return a == nil })
	if omitted {
		task.Artifacts = slices.Insert(task.Artifacts, 0, &a2a.Artifact{
			ID:          "0",
			Name:        "omitted",
			Description: "The task has more items or messages than one response can list.",
			Parts:       a2a.ContentParts{s.taskLink()},
		})
	}
	return task
}

func (s *sheet) shows(item api.Item) bool { return item.Kind == executor.KindAnswer || !s.textOnly }

var states = map[api.State]a2a.TaskState{
	api.Submitted:     a2a.TaskStateSubmitted,
	api.Working:       a2a.TaskStateWorking,
	api.InputRequired: a2a.TaskStateInputRequired,
	api.Completed:     a2a.TaskStateCompleted,
	api.Failed:        a2a.TaskStateFailed,
	api.Canceled:      a2a.TaskStateCanceled,
}

func stateFrom(theirs a2a.TaskState) api.State {
	for ours, state := range states {
		if state == theirs {
			return ours
		}
	}
	return ""
}

// status returns a task's status and its metadata.
func (s *sheet) status(in api.Status) (a2a.TaskStatus, object) {
	status := a2a.TaskStatus{State: states[in.State], Timestamp: new(in.UpdatedAt.UTC())}
	if in.Turn.Error != nil {
		status.Message = s.message(api.Message{ID: string(s.TaskID) + "-error", Role: api.Agent, Parts: []api.Part{{Text: in.Turn.Error.Error()}}})
	}
	if in.Request != nil {
		status.Message = s.request(*in.Request)
	}
	metadata := object{metadataKey: plain[object](in.Turn)}
	s.content -= room(overhead + weigh(metadata) + weigh(s.ContextID))
	return status, metadata
}

// request keeps a request that is too large answerable, with a link to what it asks.
func (s *sheet) request(r executor.Request) *a2a.Message {
	message := s.whole(api.RequestMessage(string(s.TaskID), s.ContextID, r))
	if weight := weigh(message); weight <= contentRoom/3 && s.content.take(weight) {
		return message
	}
	link := s.taskLink()
	message = s.whole(api.RequestMessage(string(s.TaskID), s.ContextID, executor.Request{
		ID:          r.ID,
		Kind:        r.Kind,
		Title:       fmt.Sprintf("The agent's request (%s) is too large to show here. Read it at %s", r.Kind, link.URL()),
		Unsandboxed: r.Unsandboxed,
	}))
	message.Parts = append(message.Parts, link)
	s.content -= room(weigh(message))
	return message
}

// message returns nil if not even a link fits.
func (s *sheet) message(m api.Message) *a2a.Message {
	message := s.whole(m)
	if s.fits(weigh(message)) {
		return message
	}
	message.Parts, message.Metadata = a2a.ContentParts{s.taskLink()}, nil
	if s.fits(weigh(message)) {
		return message
	}
	return nil
}

func (s *sheet) whole(m api.Message) *a2a.Message {
	message := &a2a.Message{ID: m.ID, TaskID: s.TaskID, ContextID: s.ContextID, Role: a2a.MessageRoleUser}
	if m.Role == api.Agent {
		message.Role = a2a.MessageRoleAgent
	}
	if m.Metadata != nil {
		message.Metadata = plain[object](m.Metadata)
	}
	if choices := plain[object](m.Choices); len(choices) > 0 {
		message.SetMeta(metadataKey, choices)
	}
	for _, p := range m.Parts {
		if p.Data == nil || m.Role != api.Agent || !s.textOnly {
			message.Parts = append(message.Parts, s.part(p))
		}
	}
	return message
}

func (s *sheet) part(p api.Part) *a2a.Part {
	part := &a2a.Part{Content: a2a.Text(p.Text), Filename: p.Name, MediaType: p.MediaType}
	if p.Metadata != nil {
		part.Metadata = plain[object](p.Metadata)
	}
	switch {
	case p.File != 0:
		part.Content = a2a.URL(s.base + api.FilePath(string(s.TaskID), p.File))
	case p.URL != "":
		part.Content = a2a.URL(p.URL)
	case p.Bytes != nil:
		part.Content = a2a.Raw(p.Bytes)
	case p.Data != nil:
		value := plain[any](p.Data)
		if _, ok := value.(object); !ok && s.objectsOnly {
			value = object{"value": value}
		}
		part.Content = a2a.Data{Value: value}
	}
	return part
}
