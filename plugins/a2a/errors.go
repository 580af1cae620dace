package a2a

import (
	"errors"
	"net/http"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/executor"
)

func (l *link) unreachable(err error) *executor.Error {
	return executor.Errorf(executor.Unavailable, "%s cannot be reached: %v", l.base.Host, err).
		WithRemedy("check that it is running, and %s.settings.url", l.key)
}

func (l *link) unauthorized(why any) *executor.Error {
	return executor.Errorf(executor.AuthRequired, "%s refused access: %v", l.base.Host, why).
		WithRemedy("check token, token_file or token_env in %s.settings", l.key)
}

// refusedWith knows the statuses with which a server turns a request away unread.
func (l *link) refusedWith(status int) error {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return l.unauthorized(httpStatus(status))
	case http.StatusTooManyRequests:
		return executor.Errorf(executor.RateLimited, "%s has too many requests", l.base.Host)
	case http.StatusRequestEntityTooLarge:
		return executor.Errorf(executor.InvalidInput, "the message is too large for %s", l.base.Host)
	}
	return nil
}

// refusal returns the error of a call that is known to have done nothing, and nil for any other.
func (l *link) refusal(err error) *executor.Error {
	if e, ok := errors.AsType[*executor.Error](err); ok {
		return e
	}
	if errors.Is(err, a2a.ErrUnauthenticated) || errors.Is(err, a2a.ErrUnauthorized) {
		return l.unauthorized(err)
	}
	code := map[string]executor.Code{
		"not_found": executor.ContextLost, "task_ended": executor.TurnEnded, "too_many": executor.RateLimited, "unavailable": executor.Unavailable,
	}[pillionCode(err)]
	switch {
	case code != "":
	case errors.Is(err, a2a.ErrInvalidParams), errors.Is(err, a2a.ErrInvalidRequest), errors.Is(err, a2a.ErrUnsupportedContentType):
		code = executor.InvalidInput
	case errors.Is(err, a2a.ErrTaskNotFound):
		code = executor.ContextLost
	case errors.Is(err, a2a.ErrUnsupportedOperation), errors.Is(err, a2a.ErrMethodNotFound),
		errors.Is(err, a2a.ErrVersionNotSupported), errors.Is(err, a2a.ErrExtensionSupportRequired):
		code = executor.Unsupported
	default:
		return nil
	}
	return executor.Errorf(code, "%s refused: %v", l.base.Host, err)
}

// pillionCode returns the code with which a remote Pillion refused a call, if any.
func pillionCode(err error) string {
	e, ok := errors.AsType[*a2a.Error](err)
	if !ok {
		return ""
	}
	metadata, _ := convert[map[string]string](e.ErrorInfo().Value["metadata"])
	return metadata["code"]
}

// answered reports whether the agent itself gave a call's result, be it an error.
func answered(err error) bool {
	_, spoke := errors.AsType[*a2a.Error](err)
	return err == nil || spoke
}

// passing reports whether a later try may fare better.
func (l *link) passing(err error) bool {
	e := l.refusal(err)
	return e == nil || e.Retryable
}
