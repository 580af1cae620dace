package sandbox

import (
	"slices"
	"testing"
)

func TestFamilyIsNotFooledByReusedIDs(t *testing.T) {
	table := []proc{{identity{10, 100}, 1, 10}, {identity{11, 101}, 10, 10}, {identity{12, 102}, 11, 12}, {identity{13, 103}, 11, 13}}
	f := family{keeper: 10, list: func() ([]proc, error) { return table, nil }}
	must(f.members())
	table = []proc{
		{identity{10, 100}, 1, 10},
		{identity{5, 300}, 13, 13},  // a new child of the orphan
		{identity{12, 200}, 1, 12},  // a stranger with a former member's id
		{identity{13, 103}, 1, 13},  // an orphan
		{identity{14, 201}, 12, 12}, // the stranger's child
		{identity{15, 50}, 13, 15},  // the child of an earlier 13
	}
	if got, want := must(f.members()), []proc{table[3], table[1]}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
