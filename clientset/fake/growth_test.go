package fake_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/rest"
)

// A workload does something with n objects on a new server.
type workload func(t testing.TB, s *fake.Server, n int)

// addChildren adds the owner "a" and n dependents, whose names end in mark.
func addChildren(t testing.TB, s *fake.Server, n int, mark string) {
	words := []string{"a"}
	for i := range n {
		words = append(words, fmt.Sprintf("c%d<a%s", i, mark))
	}
	require.NoError(t, s.Add(family(strings.Join(words, " "))...))
}

// createThenList lists one object after each create.
func createThenList(options func(name string) rest.ListOptions, ownNamespace bool) workload {
	return func(t testing.TB, s *fake.Server, n int) {
		core := s.Clientset().CoreV1()
		for i := range n {
			cm := configMap(fmt.Sprint("c", i))
			cm.Labels = map[string]string{"app": "web", "id": cm.Name}
			if ownNamespace {
				cm.Namespace = cm.Name
			}
			_, err := core.ConfigMaps(cm.Namespace).Create(t.Context(), cm, rest.CreateOptions{})
			require.NoError(t, err)
			list, err := core.ConfigMaps(cm.Namespace).List(t.Context(), options(cm.Name))
			require.NoError(t, err)
			require.Len(t, list.Items, 1)
		}
	}
}

// releaseOneByOne deletes something that n held objects must leave first.
func releaseOneByOne(namespace bool) workload {
	return func(t testing.TB, s *fake.Server, n int) {
		s.CollectGarbage()
		require.NoError(t, s.Add(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "web"}}))
		addChildren(t, s, n, "!")
		cs := s.Clientset()
		if namespace {
			require.NoError(t, cs.CoreV1().Namespaces().Delete(t.Context(), "web", rest.DeleteOptions{}))
		} else {
			require.NoError(t, cs.CoreV1().ConfigMaps("web").Delete(t.Context(), "a", rest.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}))
		}
		for i := range n {
			release(t, cs, fmt.Sprint("c", i))
		}
		require.Empty(t, survivors(t, cs))
	}
}

func deleteOwner(policy metav1.DeletionPropagation) workload {
	return func(t testing.TB, s *fake.Server, n int) {
		s.CollectGarbage()
		addChildren(t, s, n, "")
		require.NoError(t, s.Clientset().CoreV1().ConfigMaps("web").Delete(t.Context(), "a", rest.DeleteOptions{PropagationPolicy: &policy}))
	}
}

var workloads = map[string]workload{
	"list a namespace": createThenList(func(string) rest.ListOptions { return rest.ListOptions{} }, true),
	"list by labels":   createThenList(func(name string) rest.ListOptions { return rest.ListOptions{LabelSelector: "app=web,id=" + name} }, false),
	"list by name":     createThenList(func(name string) rest.ListOptions { return rest.ListOptions{FieldSelector: "metadata.name=" + name} }, false),
	"list one":         createThenList(func(string) rest.ListOptions { return rest.ListOptions{Limit: 1} }, false),

	"foreground, held": releaseOneByOne(false),
	"namespace, held":  releaseOneByOne(true),
	"foreground":       deleteOwner(metav1.DeletePropagationForeground),
	"background":       deleteOwner(metav1.DeletePropagationBackground),
	"orphan":           deleteOwner(metav1.DeletePropagationOrphan),
	"delete collection": func(t testing.TB, s *fake.Server, n int) {
		addChildren(t, s, n, "")
		require.NoError(t, s.Clientset().CoreV1().ConfigMaps("web").DeleteCollection(t.Context(), rest.DeleteOptions{}, rest.ListOptions{}))
	},
	"patch while paging": func(t testing.TB, s *fake.Server, n int) {
		addChildren(t, s, n, "")
		configMaps := s.Clientset().CoreV1().ConfigMaps("web")
		for cm, err := range configMaps.All(t.Context(), rest.ListOptions{Limit: 5}) {
			require.NoError(t, err)
			_, err = configMaps.Patch(t.Context(), cm.Name, types.MergePatchType, []byte(`{"data":{"k":"v"}}`), rest.PatchOptions{})
			require.NoError(t, err)
		}
	},
	"watch each name": func(t testing.TB, s *fake.Server, n int) {
		configMaps := s.Clientset().CoreV1().ConfigMaps("web")
		for i := range n {
			cm := configMap(fmt.Sprint("c", i))
			informer := informers.Start(t.Context(), configMaps, informers.Options{FieldSelector: "metadata.name=" + cm.Name})
			_, err := informer.Lister(t.Context())
			require.NoError(t, err)
			_, err = configMaps.Create(t.Context(), cm, rest.CreateOptions{})
			require.NoError(t, err)
			lister, err := informer.Lister(t.Context())
			require.NoError(t, err)
			require.Equal(t, 1, lister.Len())
		}
	},
	"apply under an informer": func(t testing.TB, s *fake.Server, n int) {
		configMaps := s.Clientset().CoreV1().ConfigMaps("web")
		informer := informers.Start(t.Context(), configMaps, informers.Options{})
		for i := range n {
			_, err := configMaps.Apply(t.Context(), configMap(fmt.Sprint("c", i)), rest.ApplyOptions{FieldManager: "me"})
			require.NoError(t, err)
		}
		lister, err := informer.Lister(t.Context())
		require.NoError(t, err)
		require.Equal(t, n, lister.Len())
	},
}

// Allocation stands in for time, since it does not depend on the machine.
func TestCostGrowsWithTheWorkAlone(t *testing.T) {
	for name, run := range workloads {
		t.Run(name, func(t *testing.T) {
			allocated := func(n int) float64 {
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				run(t, fake.NewServer(t), n)
				runtime.ReadMemStats(&after)
				return float64(after.TotalAlloc-before.TotalAlloc) / float64(n)
			}
			allocated(1) // parses the schemas
			require.Less(t, allocated(400), 1.3*allocated(40))
		})
	}
}

func BenchmarkWorkloads(b *testing.B) {
	for name, run := range workloads {
		for _, n := range []int{1_000, 10_000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					run(b, fake.NewServer(b), n)
				}
			})
		}
	}
}
