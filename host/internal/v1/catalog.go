package v1

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/host/api"
)

func (f *face) catalog(w http.ResponseWriter, r *http.Request, who api.Caller) error {
	body, err := json.Marshal(f.core.Catalog(who))
	if err != nil {
		return err
	}
	sum := sha256.Sum256(body)
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sum[:12]))
	w.Header().Set("Content-Type", jsonType)
	w.Header().Set("Cache-Control", "private, no-cache")
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
	return nil
}

func (f *face) catalogRoutes() {
	route(f, "POST /v1/catalog/refresh", "refreshCatalog", "Check every executor again",
		func(ctx context.Context, who api.Caller, _ *struct{}) (catalog.Catalog, error) {
			return f.core.Refresh(ctx, who), nil
		})
}
