package codex

import (
	"cmp"
	"context"
	"strings"

	"github.com/pillion-dev/pillion/executor"
)

type loginRequest struct {
	Method string `json:"method,omitempty" enum:"browser,device_code,api_key" jsonschema:"By default api_key if a key is given, else browser."`
	APIKey string `json:"apiKey,omitempty" title:"API key" writeOnly:"true"`
}

// A loginStep says what the user must do next. It is empty if the login is done.
type loginStep struct {
	LoginID  string `json:"loginId,omitempty" jsonschema:"For login.cancel."`
	URL      string `json:"url,omitempty" title:"Open this page" format:"uri" jsonschema:"The page for the user to open."`
	UserCode string `json:"userCode,omitempty" title:"Enter this code" jsonschema:"The code to enter there."`
}

func startLogin(ctx context.Context, s *server, _ executor.Call, request loginRequest) (loginStep, error) {
	params := loginParams{Type: "chatgpt", APIKey: strings.TrimSpace(request.APIKey)}
	switch hasKey := params.APIKey != ""; {
	case request.Method != "" && hasKey != (request.Method == "api_key"):
		return loginStep{}, executor.Errorf(executor.InvalidInput, "apiKey is required for the method api_key, and for no other")
	case hasKey:
		params.Type = "apiKey"
	case request.Method == "device_code":
		params.Type = "chatgptDeviceCode"
	}
	s.mu.Lock()
	s.logins++
	s.mu.Unlock()
	result, err := loginStart.call(ctx, s, params)
	if err != nil {
		s.loginEnded(loginOutcome{})
	}
	return loginStep{result.LoginID, cmp.Or(result.AuthURL, result.VerificationURL), result.UserCode}, err
}

func (s *server) loginEnded(outcome loginOutcome) {
	s.mu.Lock()
	s.logins, s.loginError = max(s.logins-1, 0), outcome.Error
	s.mu.Unlock()
	s.unready.Store(false) // This Codex knows the outcome, which a new one might not.
	s.Changed(executor.TopicStatus)
}

func (s *server) loggedOut() *executor.Error {
	s.mu.Lock()
	defer s.mu.Unlock()
	reason := "Codex is not logged in"
	if s.loginError != "" {
		reason += ": " + s.redact(s.loginError)
	}
	return executor.Errorf(executor.AuthRequired, "%s", reason).WithRemedy("run `pillion login` or `codex login`")
}

func cancelLogin(ctx context.Context, s *server, _ executor.Call, login loginRef) (none, error) {
	return loginCancel.call(ctx, s, login)
}

func logOut(ctx context.Context, s *server, _ executor.Call, _ none) (none, error) {
	return logout.call(ctx, s, nil)
}

func readRateLimits(ctx context.Context, s *server, _ executor.Call, _ none) (rateLimitsResult, error) {
	return rateLimitsRead.call(ctx, s, nil)
}
