package codex

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/sandbox"
)

type execRequest struct {
	Command   []string      `json:"command" jsonschema:"The program and its arguments. No shell reads them."`
	Stdin     bool          `json:"stdin,omitempty" jsonschema:"Keep its input open for exec.write."`
	TTY       bool          `json:"tty,omitempty" jsonschema:"Run it in a terminal, whose input is open."`
	Size      *terminalSize `json:"size,omitempty" jsonschema:"Of the terminal."`
	TimeoutMs uint32        `json:"timeoutMs,omitempty" jsonschema:"Then it ends with the code 124. By default it has no limit."`
}

// exec runs a caller's command as the turn's one item. The process takes the turn's id.
func (s *server) exec(ctx context.Context, t *executor.Turn) error {
	if _, err := s.knownConfig(ctx); err != nil { // It names variables to hide.
		return s.notStarted(err)
	}
	params, err := s.execParams(t)
	if err != nil {
		return err
	}
	in, stop := s.listen(t.ID)
	defer stop()
	var result execResult
	exited := make(chan error, 1)
	call := s.conn.Go(string(execStart), params)
	go func() { exited <- call.Wait(s.life, &result) }()

	const id = "command"
	command := executor.Command{Command: strings.Join(params.Command, " "), Cwd: params.Cwd}
	t.Put(executor.Item{ID: id, Detail: command})
	held := map[string][]byte{} // by stream: a character that the last chunk cut in two
	relay := func() {
		for _, e := range in.take() {
			if out, ok := e.(execOutput); ok {
				var text []byte
				text, held[out.Stream] = wholeRunes(append(held[out.Stream], out.Delta...))
				t.Append(id, strings.ToValidUTF8(string(text), "\uFFFD"))
			}
		}
	}

	var overdue <-chan time.Time
	for canceled := ctx.Done(); ; {
		select {
		case <-in.filled:
			relay()
		case <-canceled:
			canceled, overdue = nil, time.After(s.timeout)
			_ = execTerminate.do(context.Background(), s, processRef{t.ID}) // It may have just ended.
		case <-overdue:
			return s.fail(fmt.Errorf("it did not stop a command within %v", s.timeout))
		case err := <-exited:
			relay()
			if err = cmp.Or(s.closed(err), ctx.Err()); err != nil {
				return s.notStarted(err)
			}
			status := executor.Completed
			if command.ExitCode = &result.ExitCode; result.ExitCode != 0 {
				status = executor.Failed
			}
			t.End(id, status, command)
			return nil
		}
	}
}

func (s *server) execParams(t *executor.Turn) (params execParams, _ error) {
	if !s.Exec {
		return params, noOperation(execOperation)
	}
	request, err := paramsOf[execRequest](*t.Operation)
	if err != nil {
		return params, err
	}
	if len(request.Command) == 0 {
		return params, executor.Errorf(executor.InvalidInput, "command is empty; give the program and its arguments")
	}
	// The profiles of the process know no cwd, so they cannot anchor a path below it.
	if t.Sandbox == sandbox.WorkspaceWrite && len(outside(s.policy.roots(), s.policy.anchors(t.Conversation.Cwd))) > 0 {
		return params, executor.Errorf(executor.InvalidInput, "%s holds files of Pillion or Codex that exec cannot guard", t.Conversation.Cwd).
			WithRemedy("pick another cwd, or the read-only sandbox")
	}
	params = execParams{
		ProcessID: t.ID, Command: request.Command, Cwd: t.Conversation.Cwd, Env: execEnv(s.hiddenEnv(), t.Env),
		TTY: request.TTY, Size: request.Size, StreamStdin: request.Stdin || request.TTY, StreamOutput: true,
		DisableOutputCap: true, DisableTimeout: request.TimeoutMs == 0, TimeoutMs: int64(request.TimeoutMs),
	}
	switch t.Sandbox { // Here a sandboxPolicy would hide nothing.
	case sandbox.FullAccess:
		params.SandboxPolicy = s.policy.plain(t.Sandbox)
	case sandbox.WorkspaceWrite:
		params.Profile = workspaceProfile
	default:
		params.Profile = readOnlyProfile
	}
	return params, nil
}

// wholeRunes splits off a last character that is incomplete.
func wholeRunes(data []byte) (whole, rest []byte) {
	for i := len(data) - 1; i >= max(len(data)-utf8.UTFMax, 0); i-- {
		if utf8.RuneStart(data[i]) && !utf8.FullRune(data[i:]) {
			return data[:i], data[i:]
		}
	}
	return data, nil
}

type execInput struct {
	Text  string `json:"text,omitempty"`
	Close bool   `json:"close,omitempty" jsonschema:"Close the input after the text."`
}

func writeExec(ctx context.Context, s *server, c executor.Call, input execInput) (none, error) {
	return execWrite.call(ctx, s, execWriteParams{processRef{c.Turn}, []byte(input.Text), input.Close})
}

func resizeExec(ctx context.Context, s *server, c executor.Call, size terminalSize) (none, error) {
	return execResize.call(ctx, s, execResizeParams{processRef{c.Turn}, size})
}

func terminateExec(ctx context.Context, s *server, c executor.Call, _ none) (none, error) {
	return execTerminate.call(ctx, s, processRef{c.Turn})
}
