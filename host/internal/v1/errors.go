package v1

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/pillion-dev/pillion/host/api"
)

const jsonType = "application/json"

// A refusal is an api.Error on its way out. It is a huma.StatusError.
type refusal api.Error

func (r *refusal) Error() string { return r.Message }

func (r *refusal) GetStatus() int {
	switch r.Code {
	case api.Invalid:
		return http.StatusBadRequest
	case api.Forbidden:
		return http.StatusForbidden
	case api.NotFound, api.TaskNotFound:
		return http.StatusNotFound
	case api.Conflict, api.TaskEnded:
		return http.StatusConflict
	case api.UnsupportedContent:
		return http.StatusUnsupportedMediaType
	case api.Unsupported:
		return http.StatusUnprocessableEntity
	case api.TooMany:
		return http.StatusTooManyRequests
	case api.OutcomeUnknown:
		return http.StatusBadGateway
	case api.Unavailable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

func (r *refusal) write(w http.ResponseWriter) { writeJSON(w, r.GetStatus(), r) }

func (f *face) refuse(ctx context.Context, err error) *refusal {
	code := api.CodeOf(err)
	if code == api.Internal && ctx.Err() == nil {
		f.core.Log().Error("a request failed", "error", err)
	}
	return &refusal{code, err.Error()}
}

// ourErrors gives huma's own refusals the form of all others. Replacing huma.NewError would do the
// same for every API in a program that embeds the host.
func ourErrors(ctx huma.Context, _ string, body any) (any, error) {
	problem, ok := body.(*huma.ErrorModel)
	if !ok {
		return body, nil
	}
	causes := []string{problem.Detail}
	for _, e := range problem.Errors[:min(len(problem.Errors), 10)] {
		causes = append(causes, strings.TrimPrefix(e.Location+": "+e.Message, ": "))
	}
	code := api.Invalid
	if problem.Status >= http.StatusInternalServerError {
		code = api.Internal
	}
	ctx.SetHeader("Content-Type", jsonType)
	return api.Error{Code: code, Message: strings.Join(causes, "; ")}, nil
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // only a client that has left fails this
}
