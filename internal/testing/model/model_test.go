package model

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

func TestNoKeyShowsAStateOlderThanTheClientsWrites(t *testing.T) {
	checks, err := strconv.Atoi(cmp.Or(os.Getenv("SKIFF_MODEL_CHECKS"), "1800"))
	require.NoError(t, err)
	seed, _ := strconv.ParseUint(os.Getenv("RAPID_SEED"), 10, 64)
	seed = cmp.Or(seed, rand.Uint64())
	t.Log("RAPID_SEED", seed)

	bothKinds := func(t *testing.T, s setting, salt uint64) {
		s.checks, s.dice = checks/6, rand.New(rand.NewPCG(seed, salt))
		t.Run("pods", func(t *testing.T) { newModel(t, s, pods()).run() })
		t.Run("replicationcontrollers", func(t *testing.T) { newModel(t, s, replicationControllers()).run() })
	}
	t.Run("one server", func(t *testing.T) {
		bothKinds(t, setting{servers: []*testcluster.Cluster{clustertest.Cluster(t)}}, 1)
	})
	t.Run("two servers", func(t *testing.T) {
		first := clustertest.Cluster(t)
		bothKinds(t, setting{servers: []*testcluster.Cluster{first, clustertest.AddAPIServer(t, first)}}, 2)
	})
	t.Run("garbage collector", func(t *testing.T) {
		cluster := clustertest.Launch(t, testcluster.Options{
			ControllerManager: true, ControllerManagerFlags: []string{"--controllers=-replicationcontroller,-podgc"},
		})
		bothKinds(t, setting{servers: []*testcluster.Cluster{cluster}, collected: true}, 3)
	})
}

type setting struct {
	servers   []*testcluster.Cluster
	collected bool // the garbage collector writes too
	checks    int
	dice      *rand.Rand
}

// A snapshot is the server's objects at one version.
type snapshot[T typed.Object] struct {
	version int64
	objects map[types.NamespacedName]T
}

type client[T typed.Object] struct {
	rest      *rest.Client
	network   *network
	observers []*observer[T]
	written   floors // since its last check
}

type model[T typed.Object] struct {
	setting
	t          *testing.T
	kind       *kind[T]
	namespaces []string
	label      string
	server     typed.Client[T]
	clients    []*client[T]
	history    []snapshot[T] // after each step
	log        []string
}

func newModel[T typed.Object](t *testing.T, s setting, k *kind[T]) *model[T] {
	cfg := s.servers[0].Config()
	m := &model[T]{setting: s, t: t, kind: k, server: typed.For[T](clustertest.ClientFor(t, cfg), k.resource)}
	m.namespaces = []string{clustertest.NamespaceOn(t, cfg), clustertest.NamespaceOn(t, cfg)}
	m.label = m.namespaces[0]
	m.history = []snapshot[T]{m.snapshot()}
	m.clients = []*client[T]{m.newClient("first"), m.newClient("second")}
	return m
}

func (m *model[T]) newClient(name string) *client[T] {
	c, cfg := &client[T]{network: new(network), written: floors{}}, m.servers[0].Config()
	for _, server := range m.servers {
		c.network.hosts = append(c.network.hosts, strings.TrimPrefix(server.Config().Host, "https://"))
	}
	cfg.WrapTransport, cfg.Logger = c.network.wrap, slog.New(slog.DiscardHandler)
	c.rest = clustertest.ClientFor(m.t, cfg)
	source := typed.For[T](c.rest, m.kind.resource)

	ctx, stop := context.WithCancel(m.t.Context())
	observe := func(opts informers.Options, metadata bool, selects func(T) bool) {
		if opts.LabelSelector == "" {
			opts.Namespaces = m.namespaces
		}
		opts.Name = fmt.Sprint(name, " ", opts.LabelSelector, opts.FieldSelector, " ", opts.Shard, " metadata:", metadata)
		o := &observer[T]{selects: selects, promised: floors{}, heard: map[types.NamespacedName]string{}}
		if metadata {
			o.Informer = informers.StartMetadata(ctx, source, opts).Untyped()
		} else {
			o.Informer = informers.Start(ctx, source, opts).Untyped()
		}
		var err error
		o.lister, err = o.Lister(ctx)
		require.NoError(m.t, err)
		handler := o.watch(ctx, m.t)
		m.t.Cleanup(func() { stop(); <-handler.Done() })
		c.observers = append(c.observers, o)
	}
	for _, metadata := range []bool{false, true} {
		observe(informers.Options{}, metadata, func(T) bool { return true })
	}
	observe(informers.Options{LabelSelector: "app=web,run=" + m.label}, false, func(obj T) bool { return obj.GetLabels()["app"] == "web" })
	for _, selector := range slices.Sorted(maps.Keys(m.kind.fields)) {
		observe(informers.Options{FieldSelector: selector}, false, m.kind.fields[selector])
	}
	observe(informers.Options{Shard: informers.Shard{Count: 2}}, false, func(obj T) bool { return inLowerHalf(obj.GetUID()) })
	observe(informers.Options{Shard: informers.Shard{Count: 2, By: informers.ByOwner}}, false, func(obj T) bool {
		if owner := metav1.GetControllerOf(obj); owner != nil {
			return inLowerHalf(owner.UID)
		}
		return inLowerHalf(obj.GetUID())
	})
	return c
}

func inLowerHalf(uid types.UID) bool {
	hash := fnv.New64a()
	hash.Write([]byte(uid))
	return hash.Sum64() < 1<<63
}

func (m *model[T]) snapshot() snapshot[T] {
	list, err := m.server.List(m.t.Context(), rest.ListOptions{LabelSelector: "run=" + m.label})
	require.NoError(m.t, err)
	s := snapshot[T]{number(list.ResourceVersion), map[types.NamespacedName]T{}}
	for _, obj := range list.Items {
		s.objects[keyOf(obj)] = obj
	}
	return s
}

func (m *model[T]) run() {
	defer func() {
		if m.t.Failed() {
			m.t.Log("the last steps:\n" + strings.Join(m.log[max(len(m.log)-40, 0):], "\n"))
		}
	}()
	checks := 0
	for checks < m.checks && !m.t.Failed() {
		c := oneOf(m.dice, m.clients...)
		c.network.lag.Delay(oneOf[time.Duration](m.dice, 0, 0, 5, 20) * time.Millisecond)
		if m.dice.IntN(4) > 0 {
			c.network.lag.Hold()
		}
		// A burst of writes to one name has the most ways to go wrong.
		key := m.someKey()
		for range 1 + m.dice.IntN(8) {
			if m.dice.IntN(5) == 0 {
				key = m.someKey()
			}
			m.write(oneOf(m.dice, c, c, m.clients[0], m.clients[1]), key)
			if m.dice.IntN(100) == 0 {
				c.network.cut(m.dice.IntN(20))
			}
		}
		checks += m.check(c)
	}
	m.t.Logf("%d checks after %d writes", checks, len(m.history)-1)
	m.converge()
}

func (m *model[T]) someKey() types.NamespacedName {
	key := types.NamespacedName{Namespace: oneOf(m.dice, m.namespaces...), Name: oneOf(m.dice, "a", "b")}
	if present := m.history[len(m.history)-1].objects; len(present) > 4 && m.dice.IntN(2) == 0 {
		keys := slices.SortedFunc(maps.Keys(present), func(a, b types.NamespacedName) int { return cmp.Compare(a.String(), b.String()) })
		return oneOf(m.dice, keys...)
	}
	return key
}

// write makes one write, and works out its floors from the server's lists alone.
func (m *model[T]) write(c *client[T], key types.NamespacedName) {
	step, before := len(m.history), m.history[len(m.history)-1]
	name := oneOf(m.dice, slices.Sorted(maps.Keys(m.kind.writes))...)
	switch obj, exists := before.objects[key]; {
	case m.dice.IntN(3) == 0:
	case !exists:
		name = "create"
	case obj.GetDeletionTimestamp() != nil:
		name = oneOf(m.dice, "release", "release", "delete")
	}
	r := request[T]{
		Context: m.t.Context(), Client: typed.For[T](c.rest, m.kind.resource).Namespace(key.Namespace), kind: m.kind,
		rest: c.rest, dice: m.dice, key: key, run: m.label, step: step, app: oneOf(m.dice, "web", "db"),
	}
	c.network.succeeded.Store(false)
	c.network.loseReply.Store(m.dice.IntN(8) == 0)
	err := m.kind.writes[name](r)
	after := m.snapshot()
	m.history = append(m.history, after)
	m.log = append(m.log, fmt.Sprintf("step %d, version %d: client %d: %s %s app=%s: %v", step, after.version, slices.Index(m.clients, c), name, key, r.app, err))
	if !c.network.succeeded.Load() {
		return
	}

	for _, key := range slices.AppendSeq(slices.Collect(maps.Keys(before.objects)), maps.Keys(after.objects)) {
		old, existed := before.objects[key]
		now, exists := after.objects[key]
		if existed && exists && old.GetResourceVersion() == now.GetResourceVersion() {
			continue
		}
		least := floor{step: step, version: after.version + 1, write: name}
		switch {
		case !m.collected && exists:
			least.version = number(now.GetResourceVersion())
		case !m.collected:
		case !existed:
			least.version = before.version + 1
		case old.GetDeletionTimestamp() != nil:
			continue // the change may be the collector's
		default: // and so may the last part of it
			least.version = number(old.GetResourceVersion()) + 1
		}
		c.written[key] = least
	}
}

// check calls Lister on each of a client's informers, of which some return while
// the watches are still held.
func (m *model[T]) check(c *client[T]) int {
	ctx, cancel := context.WithTimeout(m.t.Context(), 2*time.Minute)
	defer cancel()
	release := time.AfterFunc(oneOf[time.Duration](m.dice, 0, 10, 30, 80)*time.Millisecond, c.network.lag.Release)
	defer release.Stop()
	defer c.network.lag.Release()

	synced, last := m.dice.IntN(20) == 0, m.history[len(m.history)-1]
	if synced {
		for key, obj := range last.objects {
			c.written[key] = floor{step: len(m.history) - 1, version: number(obj.GetResourceVersion()), write: "Sync"}
		}
	}
	var calls sync.WaitGroup
	for _, o := range c.observers {
		calls.Go(func() {
			o.check(m.t, nil, m.isMissed)
			if synced {
				assert.NoError(m.t, o.Sync(ctx))
			}
			_, err := o.Lister(ctx)
			assert.NoError(m.t, err)
			o.check(m.t, c.written, m.isMissed)
		})
	}
	calls.Wait()
	m.log = append(m.log, fmt.Sprintf("client %d is checked; Sync: %v", slices.Index(m.clients, c), synced))
	clear(c.written)
	return len(c.observers)
}

// isMissed reports whether a key has been selected all the time since a step.
func (m *model[T]) isMissed(key types.NamespacedName, since int, selects func(T) bool) bool {
	lacks := func(s snapshot[T]) bool {
		obj, exists := s.objects[key]
		return !exists || !selects(obj)
	}
	return !slices.ContainsFunc(m.history[since:], lacks) && !lacks(m.snapshot()) // the collector may have gone on
}

// converge makes sure that nothing stays hidden, from readers or from subscribers.
func (m *model[T]) converge() {
	require.EventuallyWithT(m.t, func(t *assert.CollectT) {
		truth := m.snapshot()
		for _, o := range slices.Concat(m.clients[0].observers, m.clients[1].observers) {
			want, got := map[types.NamespacedName]string{}, map[types.NamespacedName]string{}
			for key, obj := range truth.objects {
				if o.selects(obj) {
					want[key] = obj.GetResourceVersion()
				}
			}
			for obj := range o.lister.All(labels.Everything()) {
				got[keyOf(obj)] = obj.GetResourceVersion()
			}
			assert.Equal(t, want, got, o.Status().Name)
			o.mu.Lock()
			assert.Equal(t, want, o.heard, o.Status().Name)
			o.mu.Unlock()
		}
	}, time.Minute, 50*time.Millisecond)
}
