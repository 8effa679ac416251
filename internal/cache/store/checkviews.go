package store

import (
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/kubeskiff/skiff/internal/codec"
)

// checkingViews is the switch for tests that finds a changed view. It has
// client-go's name, so that a suite which sets that loses nothing.
var checkingViews, _ = strconv.ParseBool(os.Getenv("KUBE_CACHE_MUTATION_DETECTOR"))

// watchView checks a view from time to time, for the changes that no later read finds.
func (s *Store) watchView(e *Entry, v *view) {
	var checkAfter func(time.Duration)
	checkAfter = func(delay time.Duration) {
		time.AfterFunc(delay, func() {
			s.checkView(e, v)
			if delay < keepFor {
				checkAfter(2 * delay)
			}
		})
	}
	checkAfter(50 * time.Millisecond)
}

// checkView panics if a view differs from what its entry decodes to.
func (s *Store) checkView(e *Entry, v *view) {
	want := fieldsOf(s.decode(e))
	e.mu.Lock()
	got := fieldsOf(v.object)
	e.mu.Unlock()
	if !reflect.DeepEqual(want, got) {
		panic(fmt.Sprintf("skiff: the program has changed %s in a view of %s %q; views are shared, so change a DeepCopy, or read without View",
			difference(want, got), s.config.Endpoint.Resource.GroupResource(), e.Key()))
	}
}

// fieldsOf returns an object as plain JSON values, which leaves out what a type
// only caches, such as a quantity's text.
func fieldsOf(obj codec.Object) (fields any) {
	data, err := codec.MarshalJSON(obj)
	if err != nil || codec.UnmarshalJSON(data, &fields) != nil {
		return nil
	}
	return fields
}

// difference returns the path to the first place where two unequal values differ.
// It gives no value, since that may be a secret.
func difference(want, got any) string {
	switch want := want.(type) {
	case map[string]any:
		got, _ := got.(map[string]any)
		for _, name := range slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(got)))) {
			if !reflect.DeepEqual(want[name], got[name]) {
				return "." + name + difference(want[name], got[name])
			}
		}
	case []any:
		got, _ := got.([]any)
		for i := range min(len(want), len(got)) {
			if !reflect.DeepEqual(want[i], got[i]) {
				return fmt.Sprintf("[%d]%s", i, difference(want[i], got[i]))
			}
		}
	}
	return ""
}
