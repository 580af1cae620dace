package codex

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/plugins/internal/jsonrpc"
)

// errorCodes holds the values of codexErrorInfo that are more than a model's error.
var errorCodes = map[string]executor.Code{
	"unauthorized":                   executor.AuthRequired,
	"contextWindowExceeded":          executor.ContextFull,
	"rateLimitExceeded":              executor.RateLimited,
	"usageLimitExceeded":             executor.RateLimited,
	"apiKeySpendLimitExceeded":       executor.RateLimited,
	"projectSpendLimitExceeded":      executor.RateLimited,
	"organizationSpendLimitExceeded": executor.RateLimited,
	"sandboxError":                   executor.Internal,
}

// Of the model's errors, these may pass by themselves; and these hold an httpFailure.
var (
	passingErrors    = []string{"internalServerError", "serverOverloaded", "flexUnavailable"}
	connectionErrors = []string{"httpConnectionFailed", "responseStreamConnectionFailed", "responseStreamDisconnected", "responseTooManyFailedAttempts"}
)

// outcome returns nil only for a turn that completed.
func (s *server) outcome(turn turnInfo) error {
	switch {
	case turn.Error != nil:
		return s.turnFailure(*turn.Error)
	case turn.Status == "completed":
		return nil
	}
	return executor.Errorf(executor.Internal, "Codex ended the turn as %.80q, and gave no cause", turn.Status)
}

func (s *server) turnFailure(e turnError) *executor.Error {
	var name string
	var status int
	var detailed map[string]httpFailure
	if json.Unmarshal(e.Info, &name) != nil && json.Unmarshal(e.Info, &detailed) == nil {
		for key, failure := range detailed {
			name, status = key, failure.Status
		}
	}
	code := cmp.Or(errorCodes[name], executor.ModelError)
	switch {
	case status == http.StatusUnauthorized, strings.HasPrefix(e.Message, "unexpected status 401"),
		strings.HasPrefix(e.Message, "Missing environment variable"):
		code = executor.AuthRequired
	case status == http.StatusTooManyRequests:
		code = executor.RateLimited
	}

	// For a refused request the message is the provider's whole body.
	var body struct{ Error struct{ Message string } }
	if json.Unmarshal([]byte(e.Message), &body) == nil && body.Error.Message != "" {
		e.Message = "the model's provider refused the request: " + body.Error.Message
	}
	if e.Details != "" && !strings.Contains(e.Message, e.Details) {
		e.Message += " (" + e.Details + ")"
	}
	err := executor.Errorf(code, "%s", s.redact(cmp.Or(e.Message, "the turn failed, and Codex gave no cause")))
	switch code {
	case executor.AuthRequired:
		s.unready.Store(true) // so that the next check reads the login afresh
		return err.WithRemedy("run `pillion login`, or check the provider's key and that pass_env names it")
	case executor.ContextFull:
		return err.WithRemedy("run the compact operation, or start a new conversation")
	case executor.ModelError:
		err.Retryable = slices.Contains(passingErrors, name) ||
			slices.Contains(connectionErrors, name) && (status == 0 || status >= http.StatusInternalServerError) ||
			strings.HasPrefix(e.Message, "stream disconnected")
	}
	return err
}

// explain gives a code to the failure of a call, and takes secrets out of it.
func (s *server) explain(err error) error {
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	if errors.Is(err, jsonrpc.ErrTimeout) {
		return executor.Errorf(executor.TimedOut, "%v", err).WithRemedy("try again, or raise settings.rpc_timeout")
	} else if !refused {
		return err
	}
	// Codex refuses nearly everything with one code, so only the words tell the causes apart.
	says := func(words string) bool { return strings.Contains(refusal.Message, words) }
	message := s.redact(refusal.Message)
	switch {
	case says("already has an active writer"):
		return executor.Errorf(executor.ContextInUse, "another Codex has this conversation's thread open").
			WithRemedy("close it there, then send the message again")
	case says("is archived"):
		return executor.Errorf(executor.ContextLost, "this conversation's thread is archived in Codex").
			WithRemedy("unarchive it there, or start a new conversation")
	case says("no rollout found"), says("thread not found"), says("thread not loaded"), says("invalid session id"), says("invalid thread id"):
		return executor.Errorf(executor.ContextLost, "Codex no longer has this conversation's thread: %s", message).
			WithRemedy("start a new conversation")
	case says("no active turn"), says("expected active turn id"), says("no active command"):
		return executor.ErrTurnEnded
	case says("authentication required"):
		return executor.Errorf(executor.AuthRequired, "%s", message).WithRemedy("run `pillion login`")
	case refusal.Code == jsonrpc.InvalidParams:
		return executor.Errorf(executor.InvalidInput, "%s", message)
	}
	return executor.Errorf(executor.Internal, "Codex refused: %s", message)
}

// notStarted explains a failure that came before anything could run.
func (s *server) notStarted(err error) error {
	err = s.explain(err)
	if e, ok := errors.AsType[*executor.Error](err); ok && (e.Code == executor.Internal || e.Code == executor.TimedOut) {
		return executor.Errorf(executor.NotStarted, "%s", e.Message).WithRemedy("%s", e.Remedy)
	}
	return err
}

// secrets matches what may be one in a provider's message: a URL's password or query, or a key.
var secrets = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(://)[^/\s]*@|(://[^\s?]*\?)[^\s),]+|(Bearer )\S+|\b(sk-)[\w*.-]{6,}`)
})

// redact makes text from Codex or its provider fit to be shown and stored.
func (s *server) redact(text string) string {
	for _, name := range s.hiddenEnv() {
		if value := os.Getenv(name); len(value) >= 6 {
			text = strings.ReplaceAll(text, value, "$"+name)
		}
	}
	return fmt.Sprintf("%.2000s", secrets().ReplaceAllString(text, "$1$2$3$4…"))
}
