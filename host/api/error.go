package api

import (
	"errors"
	"fmt"
)

// An Error is a call that the host refused. A turn that fails is no error: it is a failed Task.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

// Code says why a call was refused.
type Code string

// The values of Code.
const (
	Invalid            Code = "invalid"
	UnsupportedContent Code = "unsupported_content"
	Unsupported        Code = "unsupported" // by this executor
	Forbidden          Code = "forbidden"
	NotFound           Code = "not_found"
	TaskNotFound       Code = "task_not_found"
	TaskEnded          Code = "task_ended" // so it cannot be steered, answered or cancelled
	Conflict           Code = "conflict"   // with the state of a conversation, a request or notes
	TooMany            Code = "too_many"   // a limit is reached; try again later
	Unavailable        Code = "unavailable"
	OutcomeUnknown     Code = "outcome_unknown"
	Internal           Code = "internal"
)

// Errorf returns an *Error.
func Errorf(code Code, format string, args ...any) error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

// CodeOf returns the code of the Error in err's chain, or else Internal.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return Internal
}

func (e *Error) Error() string { return e.Message }
