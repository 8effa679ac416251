package controller_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/rest"
)

func TestFiltersTellChangesApart(t *testing.T) {
	w := newWorld(t)
	gadgets, install := lateCRD(w)
	install()
	gadget := &unstructured.Unstructured{}
	gadget.SetName("g")
	gadget.SetFinalizers([]string{"example.com/keep"})
	_, err := gadgets.Create(t.Context(), gadget, rest.CreateOptions{})
	require.NoError(t, err)

	either := controller.AnyOf(controller.GenerationChanged, controller.LabelsChanged)
	var verdicts [][3]bool
	for change, err := range informers.Start(t.Context(), gadgets, informers.Options{}).Untyped().Events(t.Context()) {
		require.NoError(t, err)
		if change.Initial {
			for _, patch := range []string{`{"spec":{"size":1}}`, `{"metadata":{"labels":{"a":"b"}}}`, `{"metadata":{"annotations":{"a":"b"}}}`} {
				_, err := gadgets.Patch(t.Context(), "g", types.MergePatchType, []byte(patch), rest.PatchOptions{})
				require.NoError(t, err)
			}
			require.NoError(t, gadgets.Delete(t.Context(), "g", rest.DeleteOptions{}))
			continue
		}
		verdicts = append(verdicts, [3]bool{controller.GenerationChanged(change), controller.LabelsChanged(change), either(change)})
		if len(verdicts) == 4 {
			break
		}
	}
	assert.Equal(t, [][3]bool{{true, false, true}, {false, true, true}, {false, false, false}, {true, false, true}}, verdicts)
}

func TestGenerationChangedPassesKindsWithoutGenerations(t *testing.T) {
	w := newWorld(t)
	w.owner("a")
	c, calls := w.recorder(controller.Options{Filter: controller.GenerationChanged})
	run(t, c)
	receive(t, calls)
	w.touch("a")
	assert.Equal(t, "a", receive(t, calls))
}

func TestAFilterHoldsBackModificationsOnly(t *testing.T) {
	w := newWorld(t)
	w.owner("a")
	c, calls := w.recorder(controller.Options{Filter: func(controller.Change) bool { return false }})
	run(t, c)
	receive(t, calls)
	w.touch("a")
	w.owner("b")
	assert.Equal(t, "b", receive(t, calls))
}
