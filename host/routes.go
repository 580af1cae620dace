package host

import (
	"net/http"

	"github.com/pillion-dev/pillion/host/internal/guard"
)

// route puts the faces on one handler, behind the guard.
func (h *Host) route() {
	h.guard = guard.New(guard.Options{Config: h.core.Config, Token: h.state.token, OwnerToken: h.ownerToken, Log: h.options.Log})
	mux := http.NewServeMux()
	h.closeFaces = func() {}
	h.handler = h.guard.Wrap(mux)
}
