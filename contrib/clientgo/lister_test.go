package clientgo_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"pgregory.net/rapid"

	"github.com/kubeskiff/skiff/contrib/clientgo"
)

func colour(name string) labels.Selector { return labels.SelectorFromSet(labels.Set{"colour": name}) }

func byLetter(obj any) ([]string, error) {
	return strings.Split(obj.(metav1.Object).GetName(), ""), nil
}

func TestListersSelectAndShare(t *testing.T) {
	bothFactories(t, func(t *testing.T, w *world) {
		x := w.create(w.a, "x", "red")
		w.create(w.a, "y", "blue")
		w.create(w.b, "z", "red")
		f := w.factory(clientgo.Options{})
		lister := f.Core().V1().ConfigMaps().Lister()
		require.Empty(t, names(lister.List(labels.Everything())), "before the start")
		w.sync(f)

		require.Equal(t, []string{"x", "z"}, names(lister.List(colour("red"))))
		require.Equal(t, []string{"x", "y"}, names(lister.ConfigMaps(w.a).List(labels.Everything())))
		require.Equal(t, []string{"x"}, names(lister.ConfigMaps(w.a).List(colour("red"))))
		require.Equal(t, []string{"y"}, names(lister.ConfigMaps("").List(colour("blue"))))
		require.Empty(t, names(lister.List(labels.Nothing())))
		require.Equal(t, []string{"z"}, names(corelisters.NewConfigMapLister(f.Core().V1().ConfigMaps().Informer().GetIndexer()).ConfigMaps(w.b).List(colour("red"))))

		got, err := lister.ConfigMaps(w.a).Get("x")
		require.NoError(t, err)
		require.Equal(t, x, got, "what a client reads, TypeMeta included")
		listed, _ := lister.ConfigMaps(w.a).List(colour("red"))
		require.Same(t, got, listed[0])
		_, err = lister.ConfigMaps(w.b).Get("x")
		require.EqualError(t, err, `configmap "x" not found`)

		generic, err := f.ForResource(corev1.SchemeGroupVersion.WithResource("configmaps"))
		require.NoError(t, err)
		require.True(t, generic.Informer().HasSynced())
		require.Equal(t, []string{"x", "z"}, names(generic.Lister().List(colour("red"))))
		require.Equal(t, []string{"z"}, names(generic.Lister().ByNamespace(w.b).List(colour("red"))))
		obj, err := generic.Lister().ByNamespace(w.a).Get("x")
		require.NoError(t, err)
		require.Same(t, got, obj)
		_, err = generic.Lister().Get("x")
		require.EqualError(t, err, `configmaps "x" not found`)
		_, err = f.ForResource(corev1.SchemeGroupVersion.WithResource("sites"))
		require.ErrorContains(t, err, "no informer found")
	})
}

func TestAListersOwnMethodsWork(t *testing.T) {
	bothFactories(t, func(t *testing.T, w *world) {
		budget := &policyv1.PodDisruptionBudget{ObjectMeta: w.meta(w.a, "reds", "red")}
		budget.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"colour": "red"}}
		_, err := w.admin.PolicyV1().PodDisruptionBudgets(w.a).Create(w.ctx, budget, metav1.CreateOptions{})
		require.NoError(t, err)
		f := w.factory(clientgo.Options{})
		lister := f.Policy().V1().PodDisruptionBudgets().Lister()
		w.sync(f)
		require.Equal(t, []string{"reds"}, names(lister.GetPodPodDisruptionBudgets(&corev1.Pod{ObjectMeta: w.meta(w.a, "pod", "red")})))
	})
}

func TestIndexersAreAddedAtAnyTimeUnderNewNames(t *testing.T) {
	bothFactories(t, func(t *testing.T, w *world) {
		xy := w.create(w.a, "xy", "red")
		w.create(w.b, "yzz", "blue")
		f := w.factory(clientgo.Options{})
		inf := f.Core().V1().ConfigMaps().Informer()
		indexer := inf.GetIndexer()
		require.NoError(t, inf.AddIndexers(cache.Indexers{"colour": byColour}))
		require.Len(t, indexer.GetIndexers(), 2)
		require.Empty(t, names(indexer.ByIndex("colour", "red")))
		w.sync(f)
		require.NoError(t, indexer.AddIndexers(cache.Indexers{"letter": byLetter}))

		require.Equal(t, []string{"xy"}, names(indexer.ByIndex("colour", "red")))
		require.Equal(t, []string{"xy", "yzz"}, names(indexer.Index("letter", xy)))
		require.Equal(t, []string{"Index with name size does not exist"}, names(indexer.ByIndex("size", "big")))
		require.EqualError(t, inf.AddIndexers(cache.Indexers{"colour": byColour, "size": byColour}), "indexer conflict: map[colour:{}]")
		require.ErrorContains(t, inf.AddIndexers(cache.Indexers{cache.NamespaceIndex: byColour}), "indexer conflict")
		require.Len(t, indexer.GetIndexers(), 3)
	})
}

func TestEveryReadOfTheIndexerAgreesWithClientGosAfterAnyChanges(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var indexers []cache.Indexer
	for _, w.stock = range []bool{true, false} {
		f := w.factory(clientgo.Options{})
		inf := f.Core().V1().ConfigMaps().Informer()
		require.NoError(t, inf.AddIndexers(cache.Indexers{"colour": byColour, "letter": byLetter}))
		w.sync(f)
		indexers = append(indexers, inf.GetIndexer())
	}
	namespaces, objectNames, colours := []string{w.a, w.b}, []string{"x", "xy", "yzz"}, []string{"red", "blue", ""}
	present := map[string]*corev1.ConfigMap{}

	rapid.Check(t, func(t *rapid.T) {
		namespace, name := rapid.SampledFrom(namespaces).Draw(t, "namespace"), rapid.SampledFrom(objectNames).Draw(t, "name")
		shade, key := rapid.SampledFrom(colours).Draw(t, "colour"), namespace+"/"+name
		switch cm := present[key]; {
		case cm == nil:
			present[key] = w.create(namespace, name, shade)
		case cm.Data["colour"] == shade:
			w.delete(cm)
			delete(present, key)
		default:
			present[key] = w.paint(cm, shade)
		}
		w.eventually(func(c *assert.CollectT) {
			for _, indexer := range indexers {
				got, _, _ := indexer.GetByKey(key)
				cached, _ := got.(*corev1.ConfigMap)
				require.Equal(c, present[key], cached)
			}
		})

		probe := &corev1.ConfigMap{ObjectMeta: w.meta(namespace, name, shade)}
		index := rapid.SampledFrom([]string{"colour", "letter", cache.NamespaceIndex, "none"}).Draw(t, "index")
		value := rapid.SampledFrom([]string{shade, namespace, name, "y", "", "/" + name, key, key + "/"}).Draw(t, "value")
		for what, read := range map[string]func(cache.Indexer) any{
			"List":                func(ix cache.Indexer) any { return ix.List() },
			"ListKeys":            func(ix cache.Indexer) any { return ix.ListKeys() },
			"ListIndexFuncValues": func(ix cache.Indexer) any { return ix.ListIndexFuncValues(index) },
			"ByIndex":             func(ix cache.Indexer) any { return names(ix.ByIndex(index, value)) },
			"Index":               func(ix cache.Indexer) any { return names(ix.Index(index, probe)) },
			"IndexKeys":           func(ix cache.Indexer) any { return []string{fmt.Sprint(ix.IndexKeys(index, value))} },
			"GetByKey":            func(ix cache.Indexer) any { return []string{fmt.Sprint(ix.GetByKey(value))} },
			"Get":                 func(ix cache.Indexer) any { return []string{fmt.Sprint(ix.Get(probe))} },
			"Get by tombstone": func(ix cache.Indexer) any {
				return []string{fmt.Sprint(ix.Get(cache.DeletedFinalStateUnknown{Key: value}))}
			},
		} {
			require.ElementsMatch(t, read(indexers[0]), read(indexers[1]), what)
		}
	})
}
