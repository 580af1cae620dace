package a2a

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"sync"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/executor"
)

// pillion is the dialect of a remote Pillion, whose artifacts are items already.
type pillion struct {
	*turn
	abort   context.CancelCauseFunc // cancels the task, and fails the turn with the cause
	failure *executor.Error
	said    string // an answer that has had its last chunk; the next item shows that it was not cut short

	asking   sync.WaitGroup
	withdraw context.CancelFunc
	open     string   // the id of the request that was relayed last
	declined sync.Map // the ids of those that were declined here, which the host shows itself
}

// item is the JSON form of an item, without its detail.
type item struct {
	ID                 int
	Kind               executor.Kind
	Status             executor.ItemStatus
	Size               int
	Text, Output, Diff string
}

func (i item) text() string { return i.Text + i.Output + i.Diff }

func (p *pillion) taskURL(more ...string) *url.URL {
	return p.v1.JoinPath("tasks", url.PathEscape(string(p.TaskID))).JoinPath(more...)
}

func (p *pillion) snapshot(ctx context.Context, task *a2a.Task) error {
	if len(task.Artifacts) > 0 && task.Artifacts[0].Name == "omitted" {
		return p.fillIn(ctx, task.Artifacts[1:])
	}
	for _, a := range task.Artifacts {
		if err := p.artifact(ctx, &a2a.TaskArtifactUpdateEvent{Artifact: a}); err != nil {
			return err
		}
	}
	return nil
}

// fillIn shows a snapshot that had no room for every item. The whole task may be ahead of the
// stream, so an item that is still running is taken from the snapshot if it is there.
func (p *pillion) fillIn(ctx context.Context, listed []*a2a.Artifact) error {
	var whole struct{ Items []json.RawMessage }
	if err := p.getJSON(ctx, p.taskURL(), &whole); err != nil {
		return err
	}
	for _, data := range whole.Items {
		var i item
		err := json.Unmarshal(data, &i)
		if err != nil || len(listed) == 0 {
			return err
		}
		var a *a2a.Artifact
		if string(listed[0].ID) == strconv.Itoa(i.ID) {
			a, listed = listed[0], listed[1:]
		}
		if a != nil && i.Status == executor.Running {
			err = p.artifact(ctx, &a2a.TaskArtifactUpdateEvent{Artifact: a})
		} else {
			err = p.item(ctx, data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *pillion) artifact(ctx context.Context, update *a2a.TaskArtifactUpdateEvent) (err error) {
	id := string(update.Artifact.ID)
	if s := p.out.items[id]; s == nil {
		p.out.end(p.said, executor.Completed)
	} else if s.ended {
		return nil
	}
	var text, data []byte
	for _, part := range update.Artifact.Parts {
		switch {
		case part.Text() != "":
			text = []byte(part.Text())
		case part.Data() != nil:
			data, err = json.Marshal(part.Data())
		case part.URL() == "":
		case part.MediaType == "application/json":
			data, err = p.get(ctx, p.local(string(part.URL())))
		case update.Artifact.Name == string(executor.KindAnswer):
			text, err = p.get(ctx, p.local(string(part.URL())))
		}
		if err != nil {
			return fmt.Errorf("reading item %s: %w", id, err)
		}
	}
	switch {
	case update.Artifact.Name == string(executor.KindAnswer):
		return p.answer(update, string(text), data)
	case update.Append:
		var more item
		if err = json.Unmarshal(data, &more); err == nil {
			p.out.add(id, more.text())
		}
		return err
	default:
		return p.item(ctx, data)
	}
}

func (p *pillion) answer(update *a2a.TaskArtifactUpdateEvent, text string, questions []byte) error {
	id := string(update.Artifact.ID)
	if update.LastChunk {
		p.said = id
	}
	if s := p.out.items[id]; update.Append && s != nil {
		if questions == nil {
			p.out.add(id, text)
			return nil
		}
		text = s.text.String() + text
	}
	var detail executor.Answer
	if questions != nil {
		if err := json.Unmarshal(questions, &detail); err != nil {
			return err
		}
	}
	p.out.show(executor.Item{ID: id, Detail: detail, Text: text})
	return nil
}

// item shows an item in its JSON form, with the rest of its text if that was cut.
func (p *pillion) item(ctx context.Context, data []byte) error {
	var i item
	if err := json.Unmarshal(data, &i); err != nil {
		return err
	}
	id, text := strconv.Itoa(i.ID), i.text()
	detail, err := executor.ParseDetail(i.Kind, data)
	if err != nil {
		detail = executor.ToolCall{Tool: string(i.Kind), Arguments: data} // a newer Pillion's kind
	}
	if d, ok := detail.(executor.Declined); ok {
		if _, ours := p.declined.Load(d.Request.ID); ours {
			return nil
		}
	}
	if i.Size > len(text) {
		address := p.taskURL("items", id, "text")
		address.RawQuery = "length=" + strconv.Itoa(min(i.Size, maxBody))
		whole, err := p.get(ctx, address)
		if err != nil {
			return fmt.Errorf("reading item %s: %w", id, err)
		}
		if text = string(whole); i.Size > maxBody {
			text += "\n[The rest is at " + p.taskURL("items", id, "text").String() + "]"
		}
	}
	p.out.show(executor.Item{ID: id, Detail: detail, Text: text, Status: i.Status})
	return nil
}

func (p *pillion) status(ctx context.Context, status a2a.TaskStatus, metadata map[string]any) error {
	result, err := convert[struct {
		Usage *executor.Usage
		Error *executor.Error
	}](metadata[metadataKey])
	if err != nil {
		return err
	}
	if p.failure = result.Error; result.Usage != nil {
		p.out.Report(*result.Usage)
	}
	return p.relay(ctx, status)
}

func (p *pillion) outcome(_ context.Context, status a2a.TaskStatus) error {
	switch {
	case status.State == a2a.TaskStateCompleted:
		return nil
	case p.failure == nil:
		return p.remote.failure("")
	}
	p.failure.Remedy = p.there(p.failure.Remedy)
	return p.failure
}
