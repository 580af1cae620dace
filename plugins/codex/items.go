package codex

import (
	"encoding/json"
	"hash/maphash"
	"slices"
	"strconv"

	"github.com/pillion-dev/pillion/executor"
)

// items relays the items of one turn, in the order that a Sink requires.
type items struct {
	sink  executor.Sink
	count int

	open      []*item
	byID      map[string]*item // the open ones, by Codex's id
	abandoned []*item          // emptied by a retry, for the text that replaces theirs

	ranCommand bool
	stopping   bool // we are stopping the commands, so their failure is not their own
}

// An item is one that is running.
type item struct {
	source string // Codex's id, which a model may repeat
	id     string // ours; empty until the item is shown
	detail executor.Detail
	part   int // of a reasoning summary

	// The text so far, which is not kept.
	size int
	sum  maphash.Hash
}

func newItems(sink executor.Sink) *items { return &items{sink: sink, byID: map[string]*item{}} }

// update takes an item as Codex starts or completes it. An unknown kind is skipped.
func (is *items) update(raw json.RawMessage, done bool) error {
	head, next, err := translate(raw)
	switch {
	case err != nil:
		return unreadable(head.Type + " item")
	case head.Type == string(userMessage) && !done:
		is.endAll(executor.Interrupted, isModelText) // A steer cuts the model's stream off.
	case next.Detail == nil:
	case done:
		is.complete(is.start(head.ID, next.Detail), next)
	default:
		// Messages and reasoning are often empty, so they are shown with their first text.
		if it := is.start(head.ID, next.Detail); !isModelText(it) || next.Text != "" {
			is.show(it, next.Text, executor.Running)
		}
	}
	return nil
}

func (is *items) start(source string, detail executor.Detail) *item {
	it := is.byID[source]
	if it == nil || it.detail.Kind() != detail.Kind() {
		it = &item{source: source, detail: detail}
		is.open, is.byID[source] = append(is.open, it), it
	}
	is.ranCommand = is.ranCommand || detail.Kind() == executor.KindCommand
	return it
}

// show sets all of an item's text.
func (is *items) show(it *item, text string, status executor.ItemStatus) {
	if it.id == "" {
		it.id = is.newID(it.detail.Kind())
	}
	it.sum.Reset()
	it.size, _ = it.sum.WriteString(text)
	is.sink.Put(executor.Item{ID: it.id, Detail: it.detail, Text: text, Status: status})
}

func (is *items) newID(kind executor.Kind) string {
	if i := slices.IndexFunc(is.abandoned, func(it *item) bool { return it.detail.Kind() == kind }); i >= 0 {
		id := is.abandoned[i].id
		is.abandoned = slices.Delete(is.abandoned, i, i+1)
		return id
	}
	is.count++
	return string(kind) + "-" + strconv.Itoa(is.count)
}

func (is *items) append(source, text string) {
	switch it := is.byID[source]; {
	case it == nil || text == "":
	case it.id == "":
		is.show(it, text, executor.Running)
	default:
		it.size += len(text)
		_, _ = it.sum.WriteString(text)
		is.sink.Append(it.id, text)
	}
}

func (is *items) summarize(delta summaryText) {
	if it := is.byID[delta.ItemID]; it != nil && it.part != delta.Index {
		it.part = delta.Index
		is.append(delta.ItemID, paragraph)
	}
	is.append(delta.ItemID, delta.Delta)
}

// complete sends the final text only if it is not what was streamed.
func (is *items) complete(it *item, final executor.Item) {
	it.detail = final.Detail
	is.close(it)
	command := final.Detail.Kind() == executor.KindCommand
	if command && is.stopping && final.Status == executor.Failed {
		final.Status = executor.Interrupted
	}
	streamed := it.sum.Sum64() == maphash.String(it.sum.Seed(), final.Text) ||
		command && it.size > len(final.Text) // The final output has a cap, but the stream may lack its start.
	switch answer, _ := final.Detail.(executor.Answer); {
	case it.id != "" && streamed:
		is.sink.End(it.id, final.Status, final.Detail)
	case it.id != "" || final.Text != "" || !isModelText(it) || len(answer.Questions) > 0:
		is.show(it, final.Text, final.Status)
	}
}

func (is *items) close(it *item) {
	is.open = slices.DeleteFunc(is.open, func(other *item) bool { return other == it })
	if is.byID[it.source] == it {
		delete(is.byID, it.source)
	}
}

func (is *items) endAll(status executor.ItemStatus, match func(*item) bool) {
	for _, it := range slices.Clone(is.open) {
		if match(it) {
			is.close(it)
			if it.id != "" {
				is.sink.End(it.id, status, nil)
			}
		}
	}
}

// abandon takes back the unfinished text of a stream that Codex is about to retry.
func (is *items) abandon() {
	for _, it := range slices.Clone(is.open) {
		if isModelText(it) {
			is.close(it)
			if it.id != "" {
				is.show(it, "", executor.Running)
				is.abandoned = append(is.abandoned, it)
			}
		}
	}
}

// The turn has one plan and one diff, which Codex replaces and never completes.
const (
	planSource = "turn/plan"
	diffSource = "turn/diff"
)

func (is *items) plan(p turnPlan) {
	it := is.start(planSource, executor.Plan{})
	it.detail = planOf(p)
	is.show(it, p.Explanation, executor.Running)
}

func (is *items) diff(text string) {
	if it := is.start(diffSource, executor.Diff{}); it.sum.Sum64() != maphash.String(it.sum.Seed(), text) {
		is.show(it, text, executor.Running)
	}
}

// rerouted shows that the provider answers with another model than the one that was picked.
func (is *items) rerouted(r reroute) {
	detail := executor.ToolCall{Tool: "reroute_model"}
	is.complete(is.start(string(modelRerouted), detail), executor.Item{
		Detail: detail, Text: "The provider answers with " + r.To + " in place of " + r.From + ".", Status: executor.Completed,
	})
}

// changes returns those of a running file change, whose approval request has none.
func (is *items) changes(source string) []executor.Change {
	if it := is.byID[source]; it != nil {
		change, _ := it.detail.(executor.FileChange)
		return change.Changes
	}
	return nil
}

func (is *items) runningCommands() (sources []string) {
	for _, it := range is.open {
		if it.detail.Kind() == executor.KindCommand {
			sources = append(sources, it.source)
		}
	}
	return sources
}

func (is *items) background(sources []string) {
	is.endAll(executor.Background, func(it *item) bool { return slices.Contains(sources, it.source) })
}

// finish ends all that is still running.
func (is *items) finish(completed bool) {
	is.endAll(executor.Completed, func(it *item) bool { return it.source == diffSource || completed && it.source == planSource })
	is.open = append(is.open, is.abandoned...)
	is.endAll(executor.Interrupted, func(*item) bool { return true })
}

func isModelText(it *item) bool {
	return it.detail.Kind() == executor.KindAnswer || it.detail.Kind() == executor.KindReasoning
}
