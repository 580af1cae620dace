package a2aface

import (
	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

// event converts one event on a copy of a blank sheet. It returns nil for one that this client does
// not see. An item other than an answer is appended to only while its detail and status stay the same.
func (s sheet) event(e api.Event) a2a.Event {
	if e.Status != nil {
		update := &a2a.TaskStatusUpdateEvent{TaskID: s.TaskID, ContextID: s.ContextID}
		update.Status, update.Metadata = s.status(*e.Status)
		return update
	}
	item := *e.Item
	if !s.shows(item) {
		return nil
	}
	update := &a2a.TaskArtifactUpdateEvent{TaskID: s.TaskID, ContextID: s.ContextID, Append: e.Append, LastChunk: item.Status != executor.Running}
	switch {
	case !e.Append:
		update.Artifact = s.artifact(item)
	case item.Kind != executor.KindAnswer:
		update.Artifact = artifactOf(item, a2a.NewDataPart(object{item.Kind.TextKey(): item.Text}))
	default:
		update.Artifact = artifactOf(item, a2a.NewTextPart(item.Text))
		if questions := s.questions(item); weigh(questions) < contentRoom/2 {
			update.Artifact.Parts = append(update.Artifact.Parts, questions...)
		}
	}
	return update
}
