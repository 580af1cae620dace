package mcp

import (
	"errors"

	"github.com/pillion-dev/pillion/host/api"
)

// A failure is a call that did not succeed. A turn that fails is none: it is a task to observe.
type failure struct {
	Code    api.Code `json:"code"`
	Message string   `json:"message"`
	Action  action   `json:"action" enum:"retry,fix_input,give_up"`
	Next    string   `json:"next"`
}

func (f *failure) Error() string { return f.Message }

// An action is what the model should do about a failure.
type action string

const (
	retry    action = "retry"
	fixInput action = "fix_input"
	giveUp   action = "give_up"
)

// explain gives any error an action and a next step.
func explain(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	refusal, ok := errors.AsType[*api.Error](err)
	if !ok {
		refusal = &api.Error{Code: api.Unavailable, Message: "the host did not answer: " + err.Error()}
	}
	f := &failure{Code: refusal.Code, Message: abridge(refusal.Message, 2000)}
	switch f.Code {
	case api.Invalid, api.UnsupportedContent:
		f.Action, f.Next = fixInput, "Correct the arguments, and call again."
	case api.NotFound, api.TaskNotFound:
		f.Action, f.Next = fixInput, "Find the right id with pillion_threads or pillion_observe."
	case api.Conflict:
		f.Action, f.Next = fixInput, "See how things stand with pillion_observe or pillion_threads, and act on that."
	case api.TaskEnded:
		f.Action, f.Next = giveUp, "Get its outcome with pillion_observe. To go on, call pillion_turn with its contextId."
	case api.Unsupported:
		f.Action, f.Next = giveUp, "Queue the message as the next turn, with pillion_turn and the task's contextId."
	case api.TooMany, api.Unavailable:
		f.Action, f.Next = retry, "Wait a few seconds, and call again."
	default:
		f.Action, f.Next = giveUp, "Tell the user, who can run pillion doctor."
	}
	return f
}

// unacknowledged judges the error of a write that was sent. Unless the host plainly refused it, it may
// have taken effect, and next says how to go on without doing it twice.
func unacknowledged(err error, next string) error {
	if code := api.CodeOf(err); err != nil && (code == api.Internal || code == api.OutcomeUnknown) {
		return &failure{api.OutcomeUnknown, "no acknowledgement came, so the outcome is unknown: " + abridge(err.Error(), 500), retry, next}
	}
	return err
}
