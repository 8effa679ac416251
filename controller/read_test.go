package controller_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/rest"
)

func appNamed(name string, spec appSpec) *app {
	return &app{TypeMeta: metav1.TypeMeta{APIVersion: "example.com/v1", Kind: "App"}, ObjectMeta: named("default/" + name), Spec: spec}
}

// counted runs a controller, and returns a function that tells the passes since its last call.
func (s *scene) counted(reconcile func(context.Context, *app) error) (passes func() int) {
	var n atomic.Int64
	s.run(appController(s.Context(), s.cs, "", func(ctx context.Context, a *app) error {
		n.Add(1)
		return reconcile(ctx, a)
	}))
	return func() int { return int(n.Swap(0)) }
}

func TestAReadWakesItsReaderUntilItIsNoLongerMade(t *testing.T) {
	inScene(t, func(s *scene) {
		s.want("a")
		maps := s.maps(informers.Options{})
		passes := s.counted(func(ctx context.Context, a *app) error {
			_, err := controller.Get(ctx, maps, a.Namespace, a.Spec.Value)
			if err != nil {
				return fmt.Errorf("read the settings: %w", err)
			}
			return nil
		})
		assert.Equal(s, 1, passes(), "a NotFound is not retried")
		s.add(configMap("default/a", "1"))
		s.editMap("default/a", func(cm *corev1.ConfigMap) { cm.Data = nil })
		s.add(configMap("default/b", "1"), configMap("other/a", "1"))
		require.NoError(s, s.user.CoreV1().ConfigMaps("default").Delete(s.Context(), "a", rest.DeleteOptions{}))
		s.settle()
		assert.Equal(s, 3, passes())

		s.want("b")
		s.add(configMap("default/a", "3"))
		assert.Equal(s, 1, passes())
	})
}

func TestANotFoundBesideAnotherErrorIsRetried(t *testing.T) {
	inScene(t, func(s *scene) {
		s.want("a")
		maps := s.maps(informers.Options{})
		passes := s.counted(func(ctx context.Context, a *app) error {
			_, err := controller.Get(ctx, maps, a.Namespace, "a")
			return errors.Join(err, apierrors.NewNotFound(corev1.Resource("pods"), "x"))
		})
		assert.Greater(s, passes(), 5)
	})
}

func TestAnOptionalResourceIsEmptyOnlyIfItIsNotInstalled(t *testing.T) {
	inScene(t, func(s *scene) {
		s.want("a")
		s.add(configMap("default/a", "1"))
		results := make(chan error, 100)
		mend := s.refuse("configmaps", apierrors.NewNotFound(corev1.Resource("configmaps"), ""), "list", "watch")
		maps := s.maps(informers.Options{Optional: true})
		s.counted(func(ctx context.Context, a *app) error {
			_, err := controller.Get(ctx, maps, a.Namespace, "a")
			results <- err
			return err
		})
		require.Len(s, results, 1)
		assert.True(s, apierrors.IsNotFound(<-results))
		mend()
		assert.NoError(s, <-results)

		defer s.refuse("secrets", errForbidden, "list", "watch")()
		secrets := informers.Start(s.Context(), s.cs.CoreV1().Secrets(""), informers.Options{Optional: true})
		assert.ErrorContains(s, s.once(func(ctx context.Context, _ *app) error {
			_, err := controller.Get(ctx, secrets, "default", "a")
			assert.False(s, apierrors.IsNotFound(err))
			return err
		}), "not allowed to list")
	})
}

func TestAReadThatFailedIsMadeAgainEvenIfItsErrorWasDropped(t *testing.T) {
	inScene(t, func(s *scene) {
		s.want("a")
		s.add(configMap("default/a", "1"))
		mend := s.refuse("configmaps", assert.AnError, "list", "watch")
		maps := s.maps(informers.Options{})
		var found atomic.Bool
		s.counted(func(ctx context.Context, _ *app) error {
			_, err := controller.Get(ctx, maps, "default", "a")
			found.Store(err == nil)
			return nil
		})
		mend()
		time.Sleep(10 * time.Minute)
		assert.True(s, found.Load())
	})
}

func TestListDoesNotPassOverAnObjectThatDoesNotDecode(t *testing.T) {
	inScene(t, func(s *scene) {
		s.want("a")
		s.add(configMap("default/bad", "1"), configMap("other/b", "1"), configMap("other/a", "1"))
		maps := s.maps(informers.Options{Transform: func(obj metav1.Object) error {
			if obj.GetName() == "bad" {
				return assert.AnError
			}
			return nil
		}})
		assert.ErrorIs(s, s.once(func(ctx context.Context, _ *app) error {
			good, err := controller.List(ctx, maps, "other", nil)
			if assert.NoError(s, err) {
				assert.Equal(s, []string{"a", "b"}, []string{good[0].Name, good[1].Name})
			}
			_, err = controller.List(ctx, maps, "", nil)
			return err
		}), assert.AnError)
	})
}

func TestAFirstReadCatchesUpWithTheServer(t *testing.T) {
	inScene(t, func(s *scene) {
		s.want("a")
		maps := s.maps(informers.Options{})
		s.settle()
		time.AfterFunc(settling+2*time.Second, s.tap.holdWatches("configmaps"))
		s.add(configMap("default/a", "by the last leader"))
		assert.NoError(s, s.once(func(ctx context.Context, _ *app) error {
			_, err := controller.Get(ctx, maps, "default", "a")
			return err
		}))
	})
}

func TestAnInformerRunsOnWhileItIsRead(t *testing.T) {
	inScene(t, func(s *scene) {
		s.want("read")
		ctx, cancel := context.WithCancel(s.Context())
		maps := informers.Start(ctx, s.cs.CoreV1().ConfigMaps(""), informers.Options{})
		s.counted(func(ctx context.Context, a *app) (err error) {
			if a.Spec.Value == "read" {
				_, err = controller.List(ctx, maps, "", nil)
			}
			return err
		})
		cancel()
		s.settle()
		assert.False(s, maps.Status().Stopped)
		s.want("leave")
		assert.True(s, maps.Status().Stopped)
	})
}

func TestOneChangeAmongManyWakesOnlyItsReaders(t *testing.T) {
	inScene(t, func(s *scene) {
		total, err := strconv.Atoi(cmp.Or(os.Getenv("SKIFF_TEST_READERS"), "1000"))
		require.NoError(s, err)
		var objects []typed.Object
		for i := range total {
			name := fmt.Sprint("n", i)
			secret := &corev1.Secret{ObjectMeta: named("default/" + name), Data: map[string][]byte{"key": []byte("1")}}
			secret.Labels = map[string]string{"app": "same", "instance": name}
			objects = append(objects, secret, appNamed(name, appSpec{}))
		}
		s.add(objects...)
		secrets := s.cs.CoreV1().Secrets("")
		byName, byLabel := informers.Start(s.Context(), secrets, informers.Options{}), informers.Start(s.Context(), secrets, informers.Options{})
		getters := s.counted(func(ctx context.Context, a *app) error {
			_, err := controller.Get(ctx, byName, a.Namespace, a.Name)
			return err
		})
		listers := s.counted(func(ctx context.Context, a *app) error {
			_, err := controller.List(ctx, byLabel, a.Namespace, labels.SelectorFromSet(labels.Set{"app": "same", "instance": a.Name}))
			return err
		})
		assert.Equal(s, []int{total, total}, []int{getters(), listers()})
		_, err = s.user.CoreV1().Secrets("default").Patch(s.Context(), "n7", types.MergePatchType, []byte(`{"data":null}`), rest.PatchOptions{})
		require.NoError(s, err)
		s.settle()
		assert.Equal(s, []int{1, 1}, []int{getters(), listers()})
	})
}

// Changes race with the reconciles here. Whatever the order, each object's last pass
// must have seen what the server has in the end.
func TestNoWakeUpIsMissed(t *testing.T) {
	var (
		namespaces = rapid.SampledFrom([]string{"default", "other"})
		names      = rapid.SampledFrom([]string{"a", "b", "c"})
		colours    = rapid.SampledFrom([]string{"", "red", "blue"})
		queries    = rapid.SampledFrom([]string{"a", "b", "?", "?colour", "?!colour", "?colour=red", "?colour!=red", "?colour in (red,blue),size=1"})
	)
	rapid.Check(t, func(rt *rapid.T) {
		type change struct {
			kind                           int
			namespace, name, colour, query string
		}
		changes := rapid.SliceOfN(rapid.Custom(func(rt *rapid.T) change {
			return change{rapid.IntRange(0, 5).Draw(rt, "kind"), namespaces.Draw(rt, "namespace"), names.Draw(rt, "name"), colours.Draw(rt, "colour"), queries.Draw(rt, "query")}
		}), 8, 30).Draw(rt, "changes")

		var seen, wanted map[string]string
		inScene(t, func(s *scene) {
			var mu sync.Mutex
			last, cached := map[string]string{}, s.maps(informers.Options{})
			read := func(ctx context.Context, a *app) error {
				found, err := query(ctx, cached, a.Spec)
				time.Sleep(time.Millisecond)
				mu.Lock()
				defer mu.Unlock()
				last[a.Name] = found
				return err
			}
			results := func() map[string]string {
				s.settle()
				mu.Lock()
				defer mu.Unlock()
				return maps.Clone(last)
			}
			stop := run(s.T, appController(s.Context(), s.cs, "", read))
			for i, c := range changes {
				client := s.user.CoreV1().ConfigMaps(c.namespace)
				switch c.kind {
				case 0, 1:
					require.NoError(s, s.server.Add(appNamed(c.name, appSpec{Maps: []string{c.namespace}, Value: c.query})))
				case 2, 3:
					cm := configMap(c.name, fmt.Sprint(i))
					if c.colour != "" {
						cm.Labels = map[string]string{"colour": c.colour, "size": "1"}
					}
					_, err := client.Apply(s.Context(), cm, rest.ApplyOptions{FieldManager: "user"})
					require.NoError(s, err)
				case 4:
					_ = client.Delete(s.Context(), c.name, rest.DeleteOptions{}) // it may not exist
				case 5:
					synctest.Wait()
					s.server.ExpireWatches()
				}
				time.Sleep(time.Duration(i%3) * 600 * time.Microsecond)
			}
			seen = results()
			stop()
			run(s.T, appController(s.Context(), s.cs, "", read))
			wanted = results()
		})
		require.Equal(rt, wanted, seen)
	})
}

// query reads a config map by name, or after a "?" a selection. "other" stands for all
// namespaces there.
func query(ctx context.Context, inf *mapInformer, spec appSpec) (found string, err error) {
	namespace := spec.Maps[0]
	text, isSelector := strings.CutPrefix(spec.Value, "?")
	if !isSelector {
		cm, err := controller.Get(ctx, inf, namespace, text)
		if err != nil {
			return "", err
		}
		return cm.ResourceVersion, nil
	}
	selector, _ := labels.Parse(text)
	all, err := controller.List(ctx, inf, strings.TrimPrefix(namespace, "other"), selector)
	for _, cm := range all {
		found += cm.ResourceVersion + " "
	}
	return found, err
}
