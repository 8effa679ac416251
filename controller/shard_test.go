package controller_test

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

// tally records which replicas have reconciled each object.
type tally struct {
	mu       sync.Mutex
	replicas map[types.UID]map[int]bool
}

func (t *tally) note(uid types.UID, replica int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.replicas[uid] == nil {
		t.replicas[uid] = map[int]bool{}
	}
	t.replicas[uid][replica] = true
}

func (t *tally) len() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.replicas)
}

// runShards runs three replicas that give each of total owners one child, and
// checks that they split the work and the cache.
func runShards(t *testing.T, cfg *rest.Config, namespace, selector string, ownersBy, childrenBy informers.ShardBy, total int, populate func()) {
	settled := tally{replicas: map[types.UID]map[int]bool{}}
	var caches [3][2]func() informers.Status
	for i := range caches {
		w := worldOn(t, cfg, namespace)
		owners := informers.Start(t.Context(), w.owners, informers.Options{FieldSelector: selector, Shard: informers.Shard{Index: i, Count: 3, By: ownersBy}})
		children := informers.Start(t.Context(), w.children, informers.Options{Shard: informers.Shard{Index: i, Count: 3, By: childrenBy}})
		defer run(t, replicate(w, owners, children, 1, func(owner *corev1.ConfigMap) { settled.note(owner.UID, i) }))()
		caches[i] = [2]func() informers.Status{owners.Status, children.Status}
		if i == 0 {
			populate() // the first replica learns of the owners by watch, the others by list
		}
	}
	eventually(t, func() bool { return settled.len() == total })

	cached := 0
	for _, cache := range caches {
		owners := cache[0]().Objects
		cached += owners
		assert.InDelta(t, total/3, owners, float64(total)/7) // five standard deviations
		assert.Equal(t, owners, cache[1]().Objects, "children")
	}
	assert.Equal(t, total, cached)

	// Only the child's event, on the right replica, can bring the child back.
	admin := worldOn(t, cfg, namespace)
	count := func() (children []*corev1.Secret) {
		list, err := admin.children.List(t.Context(), rest.ListOptions{})
		require.NoError(t, err)
		return list.Items
	}
	for _, child := range count()[:20] {
		require.NoError(t, admin.children.Namespace(child.Namespace).Delete(t.Context(), child.Name, rest.DeleteOptions{}))
	}
	eventually(t, func() bool { return len(count()) == total })

	settled.mu.Lock()
	defer settled.mu.Unlock()
	for uid, replicas := range settled.replicas {
		assert.Len(t, replicas, 1, uid)
	}
}

func shardByUID(t *testing.T, cfg *rest.Config) {
	w := worldOn(t, cfg, clustertest.NamespaceOn(t, cfg))
	runShards(t, cfg, w.namespace, "", informers.ByUID, informers.ByOwner, 300, func() { createOwners(w, 300) })
}

func TestThreeShardsOnAServerThatIgnoresTheSelector(t *testing.T) {
	shardByUID(t, clustertest.Config(t))
}

func TestThreeShardsOnAServerThatHonoursTheSelector(t *testing.T) {
	cfg := clustertest.Launch(t, testcluster.Options{APIServerFlags: []string{"--feature-gates=ShardedListAndWatch=true"}}).Config()

	t.Run("by namespace", func(t *testing.T) {
		runShards(t, cfg, "", "metadata.name=owner", informers.ByNamespace, informers.ByNamespace, 90, func() {
			for i := range 90 {
				w := worldOn(t, cfg, fmt.Sprint("team-", i))
				w.createNamespace()
				w.owner("owner")
			}
		})
	})
	t.Run("by UID", func(t *testing.T) { shardByUID(t, cfg) })
	t.Run("the server sends each replica exactly its share", func(t *testing.T) {
		for _, count := range []int{2, 3, 7} {
			for index := range count {
				selectors := make(chan string, 10)
				spied := *cfg
				spied.WrapTransport = spyOnShardSelector(selectors)
				w := worldOn(t, &spied, "")
				lister, err := informers.Start(t.Context(), w.owners, informers.Options{Shard: informers.Shard{Index: index, Count: count}}).Lister(t.Context())
				require.NoError(t, err)
				sent, err := worldOn(t, cfg, "").owners.List(t.Context(), rest.ListOptions{ShardSelector: receive(t, selectors)})
				require.NoError(t, err)
				assert.NotZero(t, lister.Len())
				assert.Equal(t, lister.Len(), len(sent.Items))
			}
		}
	})
}

func TestRunRefusesAShardThatWouldMissChildren(t *testing.T) {
	w := newWorld(t)
	shard := func(index int, by informers.ShardBy) informers.Shard {
		return informers.Shard{Index: index, Count: 3, By: by}
	}
	for _, c := range []struct {
		owners, children informers.Shard
		advice           string
	}{
		{shard(1, informers.ByUID), informers.Shard{}, ""},
		{shard(1, informers.ByUID), shard(1, informers.ByUID), "leave it unsharded, or make it shard 1 of 3 ByOwner"},
		{shard(1, informers.ByUID), shard(2, informers.ByOwner), "make it shard 1 of 3 ByOwner"},
		{shard(1, informers.ByNamespace), shard(1, informers.ByOwner), "make it shard 1 of 3 ByNamespace"},
		{shard(1, informers.ByOwner), shard(1, informers.ByOwner), "leave it unsharded"},
		{informers.Shard{}, shard(0, informers.ByOwner), "leave it unsharded"},
		{shard(3, informers.ByUID), informers.Shard{}, "Index must be from 0 to Count-1"},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		ctrl := controller.New(informers.Start(t.Context(), w.owners, informers.Options{Shard: c.owners}), nil, controller.Options{})
		ctrl.Owns(informers.Start(t.Context(), w.children, informers.Options{Shard: c.children}))
		if c.advice == "" {
			cancel()
			assert.NoError(t, ctrl.Run(ctx))
		} else {
			assert.ErrorContains(t, ctrl.Run(ctx), c.advice)
		}
		cancel()
	}
}

func (w *world) createNamespace() {
	_, err := w.namespaces().Create(w.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}, rest.CreateOptions{})
	require.NoError(w, err)
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func spyOnShardSelector(selectors chan<- string) func(http.RoundTripper) http.RoundTripper {
	return func(next http.RoundTripper) http.RoundTripper {
		return transportFunc(func(r *http.Request) (*http.Response, error) {
			if r.URL.Query().Has("shardSelector") {
				selectors <- r.URL.Query().Get("shardSelector")
			}
			return next.RoundTrip(r)
		})
	}
}
