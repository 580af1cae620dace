package guard

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/code"

	"github.com/pillion-dev/pillion/host/api"
)

// Unauthenticated is the code of a refusal for want of a valid credential.
const Unauthenticated api.Code = "unauthenticated"

// refuse answers in the form that the route's clients read: gRPC's, A2A's, or an api.Error.
func (g *Guard) refuse(w http.ResponseWriter, r *http.Request, status int, format string, args ...any) {
	ours, theirs := api.Invalid, code.Code_INVALID_ARGUMENT
	switch status {
	case http.StatusUnauthorized:
		ours, theirs = Unauthenticated, code.Code_UNAUTHENTICATED
	case http.StatusForbidden:
		ours, theirs = api.Forbidden, code.Code_PERMISSION_DENIED
	case http.StatusUnsupportedMediaType:
		ours = api.UnsupportedContent
	}
	message := fmt.Sprintf(format, args...)
	g.options.Log.Debug("refused a request", "from", r.RemoteAddr, "status", status, "why", message)

	if IsGRPC(r) {
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set("Grpc-Status", strconv.Itoa(int(theirs)))
		w.Header().Set("Grpc-Message", url.PathEscape(message))
		w.WriteHeader(http.StatusOK)
		return
	}
	var answer any = api.Error{Code: ours, Message: message}
	if strings.Contains(r.URL.Path+"/", "/a2a/") && !strings.HasPrefix(r.URL.Path, "/v1/") {
		answer = map[string]any{"error": map[string]any{"code": status, "status": theirs.String(), "message": message}}
	}
	if r.ContentLength != 0 && r.ProtoMajor == 1 {
		w.Header().Set("Connection", "close") // or the answer would wait for the rest of the body
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer)
}
