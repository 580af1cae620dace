package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

type threadsInput struct {
	ContextID string `json:"contextId,omitempty" range:"0..256" jsonschema:"The conversation to read."`
	Search    string `json:"search,omitempty" range:"0..256" jsonschema:"Words in a title, or in one turn's prompt and answer."`
	Archived  bool   `json:"archived,omitempty" jsonschema:"List the archived ones instead."`
	Limit     int    `json:"limit,omitempty" range:"1..50"`
	Cursor    string `json:"cursor,omitempty" range:"0..64" jsonschema:"The last page's nextCursor."`
}

type threadsResult struct {
	Conversations []conversation `json:"conversations"`
	Turns         []pastTurn     `json:"turns,omitempty"`
	NextCursor    string         `json:"nextCursor,omitempty" jsonschema:"There may be more, even after a short page."`
}

type conversation struct {
	ContextID  string    `json:"contextId"`
	Title      string    `json:"title"`
	Executor   string    `json:"executor"`
	Model      string    `json:"model,omitempty"`
	Cwd        string    `json:"cwd,omitempty"`
	UpdatedAt  time.Time `json:"updatedAt"`
	ActiveTask string    `json:"activeTaskId,omitempty"`
}

func conversationOf(c api.Context) conversation {
	return conversation{c.ID, c.Title, c.Executor, c.Model, c.Cwd, c.UpdatedAt.Truncate(time.Second), c.ActiveTask}
}

type pastTurn struct {
	TaskID string    `json:"taskId"`
	State  api.State `json:"state" enum:"submitted,working,input-required,completed,failed,canceled"`
	Prompt string    `json:"prompt" jsonschema:"With its steers. […] marks a cut."`
	Answer string    `json:"answer,omitempty" jsonschema:"The agent's last message. pillion_observe has all of the task."`
}

func (c *call) threads(ctx context.Context, in threadsInput) (threadsResult, error) {
	in.Limit = cmp.Or(in.Limit, 10)
	switch {
	case in.ContextID == "":
		return c.listThreads(ctx, in)
	case in.Search != "" || in.Archived:
		return threadsResult{}, api.Errorf(api.Invalid, "contextId reads one conversation; leave out search and archived, or else contextId")
	}
	return c.readThread(ctx, in)
}

func (c *call) listThreads(ctx context.Context, in threadsInput) (threadsResult, error) {
	result := threadsResult{Conversations: []conversation{}}
	q := api.ContextQuery{Search: in.Search, Archived: in.Archived, Limit: in.Limit, Cursor: in.Cursor, Under: c.Folder}
	if c.Remote {
		q.Under = "" // The host cannot tell which remote conversations are this folder's.
	}
	for {
		page, err := c.host.Contexts(ctx, q)
		for _, found := range page.Contexts {
			if c.reaches(found.ID, found.Cwd) {
				result.Conversations = append(result.Conversations, conversationOf(found))
			}
		}
		if q.Cursor = page.Next; err != nil || page.Next == "" || len(result.Conversations) > 0 {
			result.NextCursor = page.Next
			return result, err
		}
	}
}

func (c *call) readThread(ctx context.Context, in threadsInput) (threadsResult, error) {
	found, err := c.conversation(ctx, in.ContextID)
	if err != nil {
		return threadsResult{}, err
	}
	page, err := c.host.Tasks(ctx, api.TaskQuery{ContextID: found.ID, Cursor: in.Cursor, Limit: in.Limit, ByCreation: true, Items: true, History: true})
	result := threadsResult{Conversations: []conversation{conversationOf(found)}, NextCursor: page.Next}
	for _, task := range page.Tasks {
		if c.reaches(task.ContextID, task.Turn.Cwd) { // A conversation can move between folders.
			result.Turns = append(result.Turns, pastTurn{task.ID, task.State, abridge(prompt(task), 500), abridge(lastAnswer(task).Text, 1000)})
		}
	}
	return result, err
}

// prompt returns what the agent was told in a task.
func prompt(task api.Task) string {
	var texts []string
	for _, m := range task.History {
		for _, p := range m.Parts {
			if m.Role == api.User && p.Data == nil {
				texts = append(texts, cmp.Or(p.Text, fmt.Sprintf("[%s]", cmp.Or(p.Name, p.MediaType, "file"))))
			}
		}
	}
	return strings.Join(texts, "\n\n")
}

// lastAnswer returns the zero Item if the agent has said nothing.
func lastAnswer(task api.Task) api.Item {
	for _, item := range slices.Backward(task.Items) {
		if item.Kind == executor.KindAnswer && item.Text != "" {
			return item
		}
	}
	return api.Item{}
}
