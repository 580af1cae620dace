package a2a

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/executor"
)

// plain is the dialect of any agent but a Pillion. Its artifacts and its last word are the answer,
// and what it says while it works is progress.
type plain struct {
	*turn
	earlier  map[a2a.ArtifactID]string // the text of a continued task's artifacts, which earlier turns showed
	messages map[string]string         // the text of each message that has been shown, by id
	progress []string
}

func newPlain(t *turn, continued *a2a.Task) *plain {
	p := &plain{turn: t, earlier: map[a2a.ArtifactID]string{}, messages: map[string]string{}}
	if continued == nil {
		return p
	}
	unseen := newOutput(discard{})
	for _, a := range continued.Artifacts {
		p.earlier[a.ID] = unseen.render(a.Parts)
	}
	for id := range unseen.items {
		t.out.items[id] = &shown{ended: true}
	}
	if m := continued.Status.Message; m != nil {
		p.messages[m.ID] = unseen.render(m.Parts)
	}
	return p
}

// discard takes the files of earlier turns.
type discard struct{ executor.Sink }

func (discard) Put(executor.Item)                                {}
func (discard) End(string, executor.ItemStatus, executor.Detail) {}

func (p *plain) snapshot(_ context.Context, task *a2a.Task) error {
	ours := slices.IndexFunc(task.History, func(m *a2a.Message) bool { return m != nil && m.ID == p.request.Message.ID })
	if ours >= 0 || p.request.Message.TaskID == "" {
		for _, m := range task.History[ours+1:] {
			if m != nil && m.Role == a2a.MessageRoleAgent && (task.Status.Message == nil || m.ID != task.Status.Message.ID) {
				p.note(m)
			}
		}
	}
	for _, a := range task.Artifacts {
		if a != nil {
			p.answer("artifact/"+string(a.ID), strings.TrimPrefix(p.out.render(a.Parts), p.earlier[a.ID]))
		}
	}
	return nil
}

// artifact ends no item: an agent may replace an artifact even after its last chunk.
func (p *plain) artifact(_ context.Context, update *a2a.TaskArtifactUpdateEvent) error {
	id, text := "artifact/"+string(update.Artifact.ID), p.out.render(update.Artifact.Parts)
	if !update.Append {
		delete(p.earlier, update.Artifact.ID)
	}
	if update.Append && p.out.items[id] != nil {
		p.out.add(id, text)
	} else {
		p.answer(id, text)
	}
	return nil
}

func (p *plain) answer(id, text string) {
	if text != "" || p.out.items[id] != nil {
		p.out.show(executor.Item{ID: id, Detail: executor.Answer{}, Text: text})
	}
}

func (p *plain) status(_ context.Context, status a2a.TaskStatus, _ map[string]any) error {
	if m := status.Message; m != nil && (status.State == a2a.TaskStateWorking || status.State == a2a.TaskStateSubmitted) {
		p.note(m)
	}
	return nil
}

func (p *plain) note(m *a2a.Message) {
	text := p.out.render(m.Parts)
	if text == "" || p.messages[m.ID] == text || m.Role == a2a.MessageRoleUser {
		return
	}
	if len(p.progress) == 0 {
		p.out.show(executor.Item{ID: "progress", Detail: executor.Reasoning{}})
	}
	p.messages[m.ID], p.progress = text, append(p.progress, text)
	p.out.add("progress", text+"\n")
}

func (p *plain) outcome(ctx context.Context, status a2a.TaskStatus) error {
	p.forgetUnkept(ctx)
	var last string
	if status.Message != nil {
		last = p.out.render(status.Message.Parts)
	}
	switch status.State {
	case a2a.TaskStateAuthRequired:
		return executor.Errorf(executor.AuthRequired, "%s needs authorization: %s", p.base.Host, cmp.Or(last, "it did not say which"))
	case a2a.TaskStateFailed, a2a.TaskStateRejected:
		return p.failure(last)
	}
	var answers []string
	for _, s := range p.out.items {
		if s.detail != nil && s.detail.Kind() == executor.KindAnswer {
			answers = append(answers, strings.TrimSpace(s.text.String()))
		}
	}
	if last == "" && len(answers) == 0 {
		last = join(p.progress)
	}
	if !slices.Contains(answers, strings.TrimSpace(last)) {
		p.answer("status", last)
	}
	return nil
}

func (r *remote) failure(why string) error {
	return executor.Errorf(executor.Internal, "the task failed on %s: %s", r.base.Host, cmp.Or(why, "it gave no reason"))
}

// join puts together messages that are all the answer there is. Spaces at their edges show that
// they are pieces of one text.
func join(messages []string) string {
	if slices.ContainsFunc(messages, func(m string) bool { return m != strings.TrimSpace(m) }) {
		return strings.Join(messages, "")
	}
	return strings.Join(messages, "\n")
}

// forgetUnkept unbinds a task that the agent does not keep, or the next turn would take its absence
// for lost history.
func (p *plain) forgetUnkept(ctx context.Context) {
	if p.TaskID == "" || p.ContextID == "" {
		return
	}
	if _, err := p.task(ctx, p.TaskID, new(0)); err != nil && answered(err) {
		p.out.Bind(threadOf(a2a.TaskInfo{ContextID: p.ContextID}))
	}
}
