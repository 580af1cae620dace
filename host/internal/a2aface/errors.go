package a2aface

import (
	"context"
	"errors"
	"net/http"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/pillion-dev/pillion/host/api"
)

// A refusal is an error in the terms of each binding.
type refusal struct {
	kind    error // A2A's
	rpc     int
	http    int
	grpc    codes.Code
	code    api.Code
	message string
}

func refusalOf(err error) refusal {
	r := refusal{code: api.CodeOf(err), message: err.Error()}
	is := func(kind error, rpc, http int, grpc codes.Code) {
		r.kind, r.rpc, r.http, r.grpc = kind, rpc, http, grpc
	}
	switch r.code {
	case api.Invalid, api.NotFound, api.Conflict:
		is(a2a.ErrInvalidParams, -32602, http.StatusBadRequest, codes.InvalidArgument)
	case api.UnsupportedContent:
		is(a2a.ErrUnsupportedContentType, -32005, http.StatusBadRequest, codes.InvalidArgument)
	case api.Unsupported, api.TaskEnded:
		is(a2a.ErrUnsupportedOperation, -32004, http.StatusBadRequest, codes.FailedPrecondition)
	case api.Forbidden:
		is(a2a.ErrUnauthorized, -31403, http.StatusForbidden, codes.PermissionDenied)
	case api.TaskNotFound:
		is(a2a.ErrTaskNotFound, -32001, http.StatusNotFound, codes.NotFound)
	case api.TooMany:
		is(a2a.ErrServerError, -32000, http.StatusTooManyRequests, codes.ResourceExhausted)
	case api.Unavailable:
		is(a2a.ErrServerError, -32000, http.StatusServiceUnavailable, codes.Unavailable)
	default:
		is(a2a.ErrInternalError, -32603, http.StatusInternalServerError, codes.Internal)
	}
	switch {
	case errors.Is(err, a2a.ErrTaskNotCancelable):
		r.code = api.TaskEnded
		is(a2a.ErrTaskNotCancelable, -32002, http.StatusBadRequest, codes.FailedPrecondition)
	case errors.Is(err, a2a.ErrVersionNotSupported):
		r.code = api.Unsupported
		is(a2a.ErrVersionNotSupported, -32009, http.StatusBadRequest, codes.FailedPrecondition)
	}
	return r
}

// refuse turns an error, unless it is nil, into the one that the call's transport should send.
func (c *call) refuse(err error) error {
	if err == nil {
		return nil
	}
	if c.ctx.Err() != nil {
		err = context.Cause(c.ctx)
	}
	r := refusalOf(err)
	c.refusal.Store(&r)
	if c.binding == a2a.TransportProtocolGRPC && errors.Is(r.kind, a2a.ErrServerError) {
		return status.Error(r.grpc, r.message) // the SDK would make it INTERNAL, which nobody retries
	}
	return a2a.NewError(r.kind, r.message).WithErrorInfoMeta(r.metadata())
}

func (r refusal) metadata() map[string]string { return map[string]string{"code": string(r.code)} }
