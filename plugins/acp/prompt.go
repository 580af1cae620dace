package acp

import (
	"context"
	"encoding/base64"
	"errors"
	"sync"
	"time"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/plugins/internal/jsonrpc"
)

// A prompt is one turn while the agent works on it.
type prompt struct {
	transcript
	session  string
	bound    bool
	lostText bool // a piece of the answer was too long to read

	asking    context.Context // ends with the right to ask
	stopAsks  context.CancelFunc
	withdraws map[string]context.CancelFunc // by request id
	asks      sync.WaitGroup
}

// converse sends the turn to the agent, and returns once its commands have stopped.
func (p *plugin) converse(ctx context.Context, a *agent, t *executor.Turn) error {
	content, err := contentOf(t, a.greeting)
	if err != nil {
		return err
	}
	pr := &prompt{
		transcript: newTranscript(t, a.cell.cwd), withdraws: map[string]context.CancelFunc{},
		session: a.session.id,
	}
	pr.asking, pr.stopAsks = context.WithCancel(context.Background())
	sweep := a.guard()

	a.attend(pr)
	result, err := p.await(ctx, a, pr, content)
	a.attend(nil)
	pr.stopAsks()
	pr.asks.Wait()

	if err == nil {
		pr.bind()
		if result.Usage != nil {
			t.Report(result.Usage.normalize())
		}
		err = pr.verdict(result.StopReason)
	}
	completed := err == nil && ctx.Err() == nil
	keep := completed && p.config.KeepCommands
	// A turn without tools ran no command, and what the agent started meanwhile is its own.
	if !keep && (len(pr.calls) > 0 || ctx.Err() != nil) {
		sweep()
	}
	switch {
	case !completed:
		pr.finish(executor.Interrupted, executor.Interrupted)
	case keep:
		pr.finish(executor.Completed, executor.Background)
	default:
		pr.finish(executor.Completed, executor.Interrupted)
	}
	if err != nil {
		return p.classify(err, executor.ModelError)
	}
	return nil
}

// await waits for the end of the prompt. It kills an agent that is past answering.
func (p *plugin) await(ctx context.Context, a *agent, pr *prompt, content []block) (result promptResult, err error) {
	pending := a.conn.Go("session/prompt", sessionParams{SessionID: pr.session, Prompt: content})
	waiting, giveUp := context.WithCancel(context.Background())
	var watchers sync.WaitGroup
	watchers.Go(func() {
		defer giveUp()
		a.watch(waiting, p.settings.rpcTimeout/4)
	})
	watchers.Go(func() {
		defer giveUp()
		select {
		case <-waiting.Done():
		case <-ctx.Done():
			a.cancel(waiting, pr, p.config.Grace/2)
		}
	})
	err = pending.Wait(waiting, &result)
	giveUp()
	watchers.Wait()

	switch {
	case err == nil || refusal(err) != nil:
		return result, err
	case errors.Is(err, jsonrpc.ErrClosed):
		err = executor.Errorf(executor.OutcomeUnknown, "%s during the turn", a.fate())
	case errors.Is(err, context.Canceled):
		err = executor.Errorf(executor.OutcomeUnknown, "the agent answered nothing for %v during the turn, and was ended", p.settings.rpcTimeout)
	default:
		err = executor.Errorf(executor.OutcomeUnknown, "the agent's answer cannot be read: %v", err)
	}
	a.kill()
	return result, err
}

// cancel asks the agent to end the prompt, until it has (which ends waiting) or its time is up. It
// asks repeatedly, because an agent ignores a cancel that overtakes the start of its work.
func (a *agent) cancel(waiting context.Context, pr *prompt, limit time.Duration) {
	waiting, stop := context.WithTimeout(waiting, limit)
	defer stop()
	pr.canceled.Store(true)
	for waiting.Err() == nil {
		_ = a.conn.Notify("session/cancel", sessionParams{SessionID: pr.session}) // it always encodes
		pr.stopAsks()                                                             // only now, or the agent would go on after a refusal
		select {
		case <-waiting.Done():
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// contentOf returns the turn's input. The protocol has no place for instructions, so they follow
// the conversation's first message.
func contentOf(t *executor.Turn, g greeting) ([]block, error) {
	var content []block
	for _, part := range t.Input {
		switch text := part.String(); {
		case part.Image != nil && !g.Can.Prompt.Image:
			return nil, executor.Errorf(executor.InvalidInput, "the agent takes no images")
		case part.Image != nil:
			content = append(content, block{Type: "image", MimeType: part.MediaType, Data: base64.StdEncoding.EncodeToString(part.Image)})
		case text != "":
			content = append(content, block{Type: "text", Text: text})
		}
	}
	if len(content) == 0 {
		return nil, executor.Errorf(executor.InvalidInput, "the message is empty")
	}
	if t.Instructions != "" && t.Conversation.Thread == "" {
		text := "<instructions>\nThese hold for the whole conversation.\n\n" + t.Instructions + "\n</instructions>"
		content = append(content, block{Type: "text", Text: text})
	}
	return content, nil
}

func (p *prompt) update(u update) {
	if p.take(u) {
		p.bind()
	}
}

// bind names the thread. It waits for the model's first output, since an agent may store no
// session before that.
func (p *prompt) bind() {
	if !p.bound {
		p.bound = true
		p.sink.Bind(p.session)
	}
}

// verdict says why a prompt that the agent ended without an error is no success.
func (p *prompt) verdict(stopReason string) error {
	worked := p.answered || len(p.calls) > 0 || p.planned
	switch {
	case p.lostText:
		return executor.Errorf(executor.Internal, "a piece of the answer was longer than %d MiB, and is missing", jsonrpc.MaxLine>>20)
	case stopReason == "end_turn" && worked:
		return nil
	case stopReason == "end_turn":
		return executor.Errorf(executor.ModelError, "the agent ended the turn without an answer")
	case stopReason == "cancelled" && p.declined.Load(): // how some agents take a refusal
		return nil
	case stopReason == "max_tokens" && !p.answered:
		return executor.Errorf(executor.ContextFull, "the model ran out of tokens before it could answer").WithRemedy("start a new conversation")
	case stopReason == "max_tokens":
		return executor.Errorf(executor.ModelError, "the answer was cut off at the model's limit on tokens")
	case stopReason == "max_turn_requests":
		return executor.Errorf(executor.ModelError, "the agent stopped at its limit on steps in one turn")
	case stopReason == "refusal":
		return executor.Errorf(executor.ModelError, "the model refused to go on")
	}
	return executor.Errorf(executor.ModelError, "the agent stopped early, giving the reason %.80q", stopReason)
}

// normalize counts cached tokens as input and thoughts as output. Agents differ on both, and their
// total shows which they left out.
func (u usage) normalize() executor.Usage {
	input, output := u.Input, u.Output
	if cached := u.CachedRead + u.CachedWrite; u.Total >= input+output+cached {
		input += cached
	}
	if u.Total >= input+output+u.Thought || u.Thought > output {
		output += u.Thought
	}
	return executor.Usage{
		InputTokens: input, CachedInputTokens: u.CachedRead,
		OutputTokens: output, ReasoningTokens: u.Thought, TotalTokens: input + output,
	}
}
