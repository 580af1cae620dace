package acp

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/plugins/internal/jsonrpc"
)

// classify gives a failure its code, which is fallback unless it shows a better one.
func (p *plugin) classify(err error, fallback executor.Code) *executor.Error {
	e, coded := errors.AsType[*executor.Error](err)
	switch theirs := refusal(err); {
	case coded:
	case theirs != nil:
		e = executor.Errorf(cmp.Or(codeOf(theirs), fallback), "%s", describe(theirs))
		e.Retryable = e.Retryable || theirs.Code >= 500 && theirs.Code < 600
	case errors.Is(err, exec.ErrNotFound):
		e = executor.Errorf(fallback, "%v", err).WithRemedy("install the agent, or give its full path in settings.command")
	case errors.Is(err, jsonrpc.ErrTimeout):
		e = executor.Errorf(fallback, "%v", err).WithRemedy("check that settings.command starts the agent in ACP mode, or raise settings.rpc_timeout")
	case errors.Is(err, jsonrpc.ErrClosed):
		e = executor.Errorf(fallback, "%v", err).WithRemedy("check settings.command, and name in settings.state_dirs any folder that the agent must write")
	default:
		e = executor.Errorf(fallback, "%v", err)
	}
	if e.Code == executor.AuthRequired {
		e.Remedy = p.profile.login
	}
	// Providers quote the key that they refuse, and a crash may print the environment.
	for _, name := range p.config.HiddenEnv {
		if secret := os.Getenv(name); len(secret) >= 8 {
			e.Message = strings.ReplaceAll(e.Message, secret, "$"+name)
		}
	}
	return e
}

// codeOf reads an agent's error. The protocol has a code only for a missing login; Gemini passes
// the provider's HTTP status, and the others only its words.
func codeOf(e *jsonrpc.Error) executor.Code {
	text := strings.NewReplacer("_", " ", "-", " ").Replace(strings.ToLower(e.Message + string(e.Data)))
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
	}
	switch {
	case e.Code == codeAuthRequired || e.Code == 401:
		return executor.AuthRequired
	case e.Code == 429 || says("rate limit", "too many requests", "resource exhausted", "quota", "usage limit"):
		return executor.RateLimited
	case says("context length", "context window", "contextoverflow", "prompt is too long", "maximum number of tokens"):
		return executor.ContextFull
	case says("api key", "unauthorized", "unauthenticated", "authentication"):
		return executor.AuthRequired
	}
	return ""
}

// describe returns an agent's error in its own words.
func describe(e *jsonrpc.Error) string {
	text := strings.TrimPrefix(e.Message, "Internal error: ")
	type explained struct {
		Details string `json:"details"`
		Error   struct {
			Message string `json:"message"`
		} `json:"error"`
	}
	text = cmp.Or(loosely[explained]([]byte(text)).Error.Message, text) // the provider's whole response
	if details := cmp.Or(loosely[explained](e.Data).Details, loosely[string](e.Data)); details != "" {
		text += ": " + details
	}
	return strings.Join(strings.Fields(cmp.Or(text, "the agent failed without saying why")), " ")
}
