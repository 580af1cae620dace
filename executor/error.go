package executor

import (
	"errors"
	"fmt"
)

// Code tells programs why something failed. The set is open.
type Code string

// The codes that Pillion itself uses.
const (
	AuthRequired   Code = "auth_required"
	RateLimited    Code = "rate_limited"
	ModelError     Code = "model_error"
	ContextFull    Code = "context_full"
	ContextLost    Code = "context_lost"   // the conversation's history is gone
	ContextInUse   Code = "context_in_use" // another program holds its thread
	Unavailable    Code = "executor_unavailable"
	TimedOut       Code = "timed_out"
	NotStarted     Code = "not_started"     // nothing ran
	OutcomeUnknown Code = "outcome_unknown" // a process died or froze, so work may have been done
	InvalidInput   Code = "invalid_input"
	Unsupported    Code = "unsupported"
	TurnEnded      Code = "turn_ended"
	ProtocolError  Code = "protocol_error" // the plugin broke this contract
	StorageFailed  Code = "storage_failed"
	Internal       Code = "executor_error" // any error that has no code
)

// An Error is a failure that keeps its code on the way to the client.
type Error struct {
	Code      Code   `json:"code"`
	Message   string `json:"message"`
	Retryable bool   `json:"retryable"`        // a new message with the same content may well succeed
	Remedy    string `json:"remedy,omitempty"` // what the user can do about it
}

// ErrTurnEnded refuses a steer that came too late.
var ErrTurnEnded = &Error{Code: TurnEnded, Message: "the turn has just ended; send the message as a new turn"}

// Errorf returns an Error that is retryable if its code usually is.
func Errorf(code Code, format string, args ...any) *Error {
	retryable := code == RateLimited || code == ContextInUse || code == Unavailable || code == NotStarted
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), Retryable: retryable}
}

// AsError returns the Error in err's chain, or else one with the code Internal.
func AsError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{Code: Internal, Message: err.Error()}
}

// WithRemedy returns a copy of e with that remedy.
func (e *Error) WithRemedy(format string, args ...any) *Error {
	with := *e
	with.Remedy = fmt.Sprintf(format, args...)
	return &with
}

func (e *Error) Error() string {
	if e.Remedy == "" {
		return e.Message
	}
	return e.Message + "; " + e.Remedy
}

// Is matches an Error with the same code.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Code == e.Code
}
