package codex

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"strings"
	"sync"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/plugins/internal/jsonrpc"
	"github.com/pillion-dev/pillion/sandbox"
)

// textLimit is the most characters that Codex takes in one message.
const textLimit = 1 << 20

// Check asks Codex what it offers now. What keeps it from running a turn is a status, not an error.
func (e *Executor) Check(ctx context.Context) (status executor.Status, err error) {
	e.renew()
	err = e.use(ctx, func(s *server) (err error) {
		if status, err = s.status(ctx); err == nil {
			s.unready.Store(status.Readiness != catalog.Ready && (s.tooOld != nil || len(status.Sandboxes) > 1)) // A restart brings no sandbox.
		}
		return err
	})
	if fault, ok := errors.AsType[*executor.Error](err); ok && fault.Code == executor.Unavailable {
		return unready(status, fault), nil
	}
	return status, err
}

func (s *server) status(ctx context.Context) (executor.Status, error) {
	status := executor.Status{
		Readiness: catalog.Ready,
		Version:   s.version,
		Capabilities: catalog.Capabilities{
			Approvals: true, Resume: !s.Ephemeral, OutputSchema: true, Instructions: true, Tools: true, Env: !s.legacy,
		},
		Sandboxes:      sandbox.Modes(),
		TextLimit:      textLimit,
		Operations:     s.operations(),
		LoginOperation: loginOperation,
	}
	first := s.user.Load() == nil
	var (
		calls               sync.WaitGroup
		account             accountResult
		listed              []modelInfo
		accountErr, listErr error
	)
	calls.Go(func() { account, accountErr = accountRead.call(ctx, s, none{}) })
	calls.Go(func() {
		listed, listErr = allPages(ctx, s, modelList, func(p pageParams) modelListParams { return modelListParams{p, true} })
	})
	user, err := s.readConfig(ctx)
	calls.Wait()
	if fault, ok := errors.AsType[*executor.Error](err); ok && fault.Code == executor.Unavailable {
		return unready(status, fault), nil
	}
	// Offline, Codex cannot describe a ChatGPT login. It has one, and a turn says what is wrong.
	if _, refused := errors.AsType[*jsonrpc.Error](accountErr); refused {
		accountErr = nil
	}
	if err = cmp.Or(err, accountErr, listErr); err != nil {
		return status, s.explain(err)
	}
	status.Models, status.DefaultModel = s.models(listed, user)
	status.PreferredEffort = user.Effort

	fault := s.sandboxFault(ctx)
	if fault == nil && !first { // The first check is on the way to the first answer.
		fault = s.trySandbox(ctx)
	}
	if fault != nil {
		status.Sandboxes = []sandbox.Mode{sandbox.FullAccess}
		if s.Sandbox != sandbox.FullAccess {
			return unready(status, fault), nil
		}
	}
	if key := user.Providers[user.Provider].EnvKey; key != "" && variables(append(os.Environ(), s.dotEnv...))[key] == "" {
		return unready(status, executor.Errorf(executor.AuthRequired, "the provider %q needs the variable %s, which Codex does not get", user.Provider, key).
			WithRemedy("set %s, and name it in this executor's pass_env", key)), nil
	}
	if account.RequiresAuth && account.Account == nil {
		return unready(status, s.loggedOut()), nil
	}
	return status, nil
}

func unready(status executor.Status, fault *executor.Error) executor.Status {
	status.Readiness, status.Reason, status.Remedy = catalog.Unavailable, fault.Message, fault.Remedy
	if fault.Code == executor.AuthRequired {
		status.Readiness = catalog.AuthRequired
	}
	return status
}

// sandboxFault says why Codex cannot enforce a sandbox here, if it cannot.
func (s *server) sandboxFault(ctx context.Context) *executor.Error {
	if s.tooOld != nil {
		return s.tooOld
	}
	if runtime.GOOS == "windows" {
		if r, _ := windowsReadiness.call(ctx, s, nil); r.Status != "ready" {
			return executor.Errorf(executor.Unsupported, "Codex's Windows sandbox is not set up").
				WithRemedy("run `codex` once and let it set up its sandbox")
		}
	}
	return nil
}

// trySandbox finds a Linux on which bubblewrap cannot start, as in many containers. There every
// sandboxed command fails.
func (s *server) trySandbox(ctx context.Context) *executor.Error {
	if runtime.GOOS != "linux" || s.sandboxWorks.Load() {
		return nil
	}
	result, err := execStart.call(ctx, s, execParams{Command: []string{"/bin/sh", "-c", ":"}, Cwd: "/", Profile: readOnlyProfile})
	if result.ExitCode != 0 && strings.Contains(result.Stderr, "bwrap:") {
		return executor.Errorf(executor.Unsupported, "Codex's sandbox cannot start: %s", s.redact(strings.TrimSpace(result.Stderr))).
			WithRemedy("allow user namespaces or, inside a container that is the sandbox, use danger-full-access")
	}
	s.sandboxWorks.Store(err == nil)
	return nil
}
