package codex

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/plugins/internal/jsonrpc"
	"github.com/pillion-dev/pillion/sandbox"
)

// A thread is one that Codex has loaded for a conversation. Once loaded is closed, it belongs to
// the conversation's running turn.
type thread struct {
	loaded  chan struct{}
	err     error
	id      string
	profile string
	config  threadConfig
	guided  bool // it looked for its guide on its profile, as it loaded

	bound string       // the id, once the host knows it
	mode  sandbox.Mode // of the last turn
	cwd   string       // likewise
	total tokens       // of the last usage report
	kept  []string     // the items whose commands earlier turns left running
}

// narrowedBy reports whether t has fewer rights than the last turn. Only a reload takes them away:
// a script of the model's can outlive its turn, unseen, and run commands with that turn's rights
// during the next; and after full access Codex forgets the hidden paths.
func (th *thread) narrowedBy(t *executor.Turn) bool {
	moved := th.mode == sandbox.WorkspaceWrite && t.Sandbox == th.mode && t.Conversation.Cwd != th.cwd
	return th.mode != "" && (moved || !th.mode.Within(t.Sandbox))
}

// load returns the thread for a turn, and calls Codex only if it is not loaded as the turn needs it.
func (s *server) load(ctx context.Context, t *executor.Turn) (*thread, error) {
	setup, guides, err := s.setup(ctx, t)
	if err != nil {
		return nil, err
	}
	th, err := s.threadOf(ctx, t.Conversation)
	if err != nil {
		return nil, err
	}
	if th != nil {
		if th.bound == t.Conversation.Thread && !th.narrowedBy(t) && th.profile == setup.Permissions && reflect.DeepEqual(th.config, setup.Config) {
			return th, nil
		}
		if t.Conversation.Thread != "" && (s.Ephemeral || s.legacy) {
			return nil, executor.Errorf(executor.Unsupported,
				"a narrower sandbox, or another environment, web search or worktree, needs the thread to be reloaded, and this one cannot be").
				WithRemedy("start a new conversation, or use a current Codex without ephemeral_threads")
		}
		if err := s.release(ctx, t.Conversation); err != nil {
			return nil, err
		}
	}

	th = &thread{loaded: make(chan struct{}), profile: setup.Permissions, config: setup.Config, bound: t.Conversation.Thread}
	th.guided = guides == anyGuides || guides == plainGuides && (th.bound != "" || t.Operation != nil)
	s.mu.Lock()
	s.threads[t.Conversation.ID] = th
	s.mu.Unlock()
	// A cancel does not wait for this, and must not leave a loaded thread that nobody knows of.
	tools := dynamicTools(t.Tools)
	go func() {
		defer close(th.loaded)
		if th.bound == "" {
			th.id, th.err = s.startThread(threadStartParams{setup, s.Ephemeral, tools}, th.guided)
		} else {
			th.id, th.err = th.bound, s.resumeThread(th.bound, setup)
		}
	}()
	if _, err := s.threadOf(ctx, t.Conversation); err != nil {
		return nil, err
	}
	return th, th.err
}

func (s *server) resumeThread(id string, setup threadSetup) error {
	// Codex stores a thread's tools with it. It reports a thread closed a moment before it is.
	for deadline := time.Now().Add(s.timeout); ; time.Sleep(5 * time.Millisecond) {
		err := threadResume.do(context.Background(), s, threadLoadParams{threadRef{id}, setup, true})
		refusal, refused := errors.AsType[*jsonrpc.Error](err)
		if !refused || !strings.Contains(refusal.Message, "is closing") || time.Now().After(deadline) {
			return err
		}
	}
}

// startThread returns a new thread that is on its profile. A starting thread looks for skills and a
// guide, which is slow while a path is hidden, and in vain: its first turn discards what it found,
// and looks again within its own sandbox. So the profile comes second, unless it is needed at once.
func (s *server) startThread(params threadStartParams, atOnce bool) (string, error) {
	profile := params.Permissions
	if !atOnce && !s.legacy {
		params.Permissions = ":read-only"
	}
	started, err := threadStart.call(context.Background(), s, params)
	id := started.Thread.ID
	if err != nil || params.Permissions == profile {
		return id, err
	}
	if err := threadUpdate.do(context.Background(), s, threadSettings{threadRef: threadRef{id}, Permissions: profile}); err != nil {
		return "", errors.Join(err, s.unload(id))
	}
	return id, nil
}

// threadOf returns the conversation's loaded thread, or nil.
func (s *server) threadOf(ctx context.Context, c executor.Conversation) (*thread, error) {
	s.mu.Lock()
	th := s.threads[c.ID]
	s.mu.Unlock()
	if th == nil {
		return nil, nil
	}
	select {
	case <-th.loaded:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if th.err != nil {
		s.forget(c)
		return nil, nil
	}
	return th, nil
}

func (s *server) forget(c executor.Conversation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.threads, c.ID)
}

// setup says how to load a turn's thread. It is always read-only: on a writable one Codex would
// mark the project as trusted in the user's configuration, and run what its .codex folder names.
func (s *server) setup(ctx context.Context, t *executor.Turn) (setup threadSetup, guides guidance, err error) {
	user, err := s.knownConfig(ctx)
	if err != nil {
		return setup, guides, err
	}
	// What is left false is switched off: goals and sub-agents work outside any turn, unbounded
	// retries never fail, and a login shell or its snapshot brings hidden variables back.
	setup = threadSetup{Cwd: t.Conversation.Cwd, Model: t.Model, Config: threadConfig{
		WebSearch: t.Options[optionWebSearch],
		Shell:     commandEnv(user.Shell, s.hiddenEnv(), t.Env),
	}}
	if t.Instructions != "" {
		setup.Instructions = strings.TrimSpace(user.Instructions + "\n\n" + t.Instructions)
	}
	if !s.olderThan(firstToStopAgents) {
		setup.Config.Agents = new(false)
	}
	if s.legacy {
		setup.Sandbox = "read-only"
		return setup, guides, nil
	}
	setup.Permissions, setup.Config.Profile = readOnlyProfile, s.policy.at(t.Conversation.Cwd)
	if t.Approvals || !s.reloadsFreely() {
		setup.Permissions += asking
		if setup.Config.Profile != nil {
			setup.Config.Profile.Extends += asking
		}
	}
	setup.Config.RootMarkers = rootMarkers(t.Conversation.Cwd, user.RootMarkers)
	if guides = s.guidanceAt(t.Conversation.Cwd, user); guides == noGuide && s.reloadsFreely() {
		setup.Config.GuideBytes = new(0) // If one appears, this changes, and so the thread is reloaded.
	}
	return setup, guides, nil
}

// reloadsFreely reports whether a thread loses nothing when it is unloaded.
func (c config) reloadsFreely() bool { return !c.Ephemeral && !c.KeepCommands }

func dynamicTools(tools []executor.Tool) (all []dynamicTool) {
	for _, t := range tools {
		if len(t.Schema) == 0 {
			t.Schema = []byte(`{"type":"object"}`)
		}
		all = append(all, dynamicTool{"function", t.Name, t.Description, t.Schema})
	}
	return all
}

// Release unloads the conversation's thread, which stops its commands and MCP servers and lets
// another Codex take it.
func (e *Executor) Release(ctx context.Context, c executor.Conversation) error {
	return e.use(ctx, func(s *server) error { return s.explain(s.release(ctx, c)) })
}

func (s *server) release(ctx context.Context, c executor.Conversation) error {
	th, err := s.threadOf(ctx, c)
	if th == nil {
		return err
	}
	if len(th.kept) > 0 {
		if err := s.stopCommands(th.id, nil); err != nil {
			return s.fail(err)
		}
	}
	s.forget(c)
	return s.unload(th.id)
}

// unload returns once the thread is closed: until then, a resume would keep its old setup.
func (s *server) unload(id string) error {
	in, stop := s.listen(id)
	defer stop()
	result, err := threadUnsubscribe.call(context.Background(), s, threadRef{id})
	if err != nil || result.Status != "unsubscribed" || s.legacy {
		return err
	}
	for deadline := time.After(s.timeout); ; {
		select {
		case <-in.filled:
			if slices.Contains(in.take(), event(threadGone{threadRef{id}})) {
				return nil
			}
		case <-deadline:
			return s.fail(fmt.Errorf("%s: %w", threadClosed, jsonrpc.ErrTimeout))
		case <-s.life.Done():
			return context.Cause(s.life)
		}
	}
}

// leaveProfile makes a thread one that the Codex CLI can resume, and keeps its hidden paths.
func (s *server) leaveProfile(id string) error {
	if s.legacy {
		return nil
	}
	return threadUpdate.do(context.Background(), s, threadSettings{threadRef: threadRef{id}, SandboxPolicy: s.policy.plain(sandbox.ReadOnly)})
}
