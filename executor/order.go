package executor

import (
	"errors"
	"fmt"
	"slices"
)

// order holds a turn's items to the rules of [Sink].
type order struct {
	items map[string]itemState
}

type itemState struct {
	kind     Kind
	finished bool
}

func (o *order) put(item Item) error {
	if item.ID == "" || item.Detail == nil {
		return errors.New("an item needs an id and a detail")
	}
	if _, known := o.items[item.ID]; !known {
		if o.items == nil {
			o.items = map[string]itemState{}
		}
		o.items[item.ID] = itemState{kind: item.Detail.Kind()}
	}
	return o.change(item)
}

func (o *order) end(item Item) error {
	if item.Status == Running {
		return fmt.Errorf("item %.80q cannot end as %q", item.ID, Running)
	}
	return o.change(item)
}

func (o *order) change(item Item) error {
	if err := o.running(item.ID); err != nil {
		return err
	}
	kind := o.items[item.ID].kind
	if item.Detail != nil && item.Detail.Kind() != kind {
		return fmt.Errorf("item %.80q changed from %s to %s", item.ID, kind, item.Detail.Kind())
	}
	if !slices.Contains([]ItemStatus{Running, Completed, Failed, Refused, Interrupted, Background}, item.Status) {
		return fmt.Errorf("item %.80q has the unknown status %.80q", item.ID, item.Status)
	}
	o.items[item.ID] = itemState{kind, item.Status != Running}
	return nil
}

func (o *order) running(id string) error {
	switch state, known := o.items[id]; {
	case !known:
		return fmt.Errorf("item %.80q was never put", id)
	case state.finished:
		return fmt.Errorf("item %.80q had already ended", id)
	}
	return nil
}
