package controllerruntime_test

import (
	"errors"
	"reflect"
	goruntime "runtime"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	skiffcache "github.com/kubeskiff/skiff/contrib/controllerruntime"
)

// These tests are of where the cache departs from the stock one.

func TestAnOptionThatCannotBeHonouredIsRefused(t *testing.T) {
	w, off, cm := newWorld(t, skiffcache.NewCache), new(false), &corev1.ConfigMap{}
	for _, test := range []struct {
		opts cache.Options
		want string
	}{
		{cache.Options{NewInformer: toolscache.NewSharedIndexInformer}, "NewInformer is set"},
		{cache.Options{DefaultEnableWatchBookmarks: off}, "EnableWatchBookmarks is false"},
		{cache.Options{DefaultNamespaces: namespaces{"a": {EnableWatchBookmarks: off}}}, "EnableWatchBookmarks is false"},
		{cache.Options{ByObject: byObject{cm: {EnableWatchBookmarks: off}}}, "*v1.ConfigMap: EnableWatchBookmarks is false"},
		{cache.Options{ByObject: byObject{cm: {Namespaces: namespaces{"a": {EnableWatchBookmarks: off}}}}}, "EnableWatchBookmarks is false"},
		{cache.Options{ByObject: byObject{cm: {}, ofKind(&metav1.PartialObjectMetadata{}, configMapKind): {}}}, "ConfigMap has two entries"},
	} {
		_, err := skiffcache.NewCache(w.config, test.opts)
		require.ErrorContains(t, err, test.want)
	}
}

// A release of controller-runtime that adds an option fails here, until the
// cache honours or refuses it.
func TestEveryOptionIsKnown(t *testing.T) {
	for options, known := range map[reflect.Type][]string{
		reflect.TypeFor[cache.Options](): {
			"HTTPClient", "Scheme", "Mapper", "SyncPeriod", "ReaderFailOnMissingInformer", "DefaultNamespaces",
			"DefaultLabelSelector", "DefaultFieldSelector", "DefaultTransform", "DefaultWatchErrorHandler",
			"DefaultUnsafeDisableDeepCopy", "DefaultEnableWatchBookmarks", "ByObject", "NewInformer",
		},
		reflect.TypeFor[cache.ByObject]():           {"Namespaces", "Label", "Field", "Transform", "UnsafeDisableDeepCopy", "EnableWatchBookmarks", "SyncPeriod"},
		reflect.TypeFor[cache.Config]():             {"LabelSelector", "FieldSelector", "Transform", "UnsafeDisableDeepCopy", "EnableWatchBookmarks", "SyncPeriod"},
		reflect.TypeFor[cache.InformerGetOptions](): {"BlockUntilSynced"},
	} {
		for field := range options.Fields() {
			require.Contains(t, known, field.Name, "of %s", options)
		}
	}
}

func TestAFailedWaitNamesTheServersReason(t *testing.T) {
	w := newWorld(t, skiffcache.NewCache)
	c := w.started(cache.Options{DefaultFieldSelector: fields.OneTermEqualSelector("spec.colour", "red")})
	w.eventually(func(t *assert.CollectT) {
		require.ErrorContains(t, c.List(w.briefly(), &corev1.ConfigMapList{}), `"spec.colour" is not a known field selector`)
	})
}

func TestAnObjectThatCannotBeCachedSpoilsOnlyItself(t *testing.T) {
	w := newWorld(t, skiffcache.NewCache)
	for _, name := range []string{"fine", "failing"} {
		w.configMap(w.a, name, "red")
	}
	opts := only(w.a)
	opts.DefaultTransform = func(in any) (any, error) {
		if in.(client.Object).GetName() == "failing" {
			return nil, errors.New("out of paint")
		}
		return in, nil
	}
	c := w.started(opts)
	w.expect([]string{"fine"}, c)
	err := c.Get(w.ctx, client.ObjectKey{Namespace: w.a, Name: "failing"}, &corev1.ConfigMap{})
	require.ErrorContains(t, err, "out of paint")
	require.False(t, apierrors.IsNotFound(err))
}

func TestATransformToAnotherTypeIsAnErrorAndNotAnEmptyList(t *testing.T) {
	w := newWorld(t, skiffcache.NewCache)
	w.configMap(w.a, "one", "red")
	opts := only(w.a)
	opts.DefaultTransform = func(any) (any, error) { return &corev1.Secret{}, nil }
	c := w.started(opts)
	w.eventually(func(t *assert.CollectT) {
		require.ErrorContains(t, c.List(w.briefly(), &corev1.ConfigMapList{}), "the transform returned a *v1.Secret")
	})
}

func TestObjectsStayDecodedOnlyWithinTheBudget(t *testing.T) {
	for budget, want := range map[int64]bool{0: false, 100: false, 1 << 20: true, -1: true} {
		w := newWorld(t, skiffcache.WithViewBytes(budget))
		key := client.ObjectKeyFromObject(w.configMap(w.a, "one", "red"))
		c := w.started(only(w.a))
		read := func() weak.Pointer[metav1.ManagedFieldsEntry] {
			var cm corev1.ConfigMap
			require.NoError(t, c.Get(w.ctx, key, &cm, client.UnsafeDisableDeepCopy))
			return weak.Make(&cm.ManagedFields[0])
		}
		read()
		part := read()
		w.eventually(func(t *assert.CollectT) {
			goruntime.GC()
			goruntime.GC()
			require.Equal(t, want, part.Value() != nil, "with %d bytes", budget)
		})
	}
}
