package controller_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
)

func TestExplainNamesCausesReadsAndWritesButNoValues(t *testing.T) {
	inScene(t, func(s *scene) {
		s.want("1")
		maps, secrets := s.maps(informers.Options{}), informers.Start(s.Context(), s.cs.CoreV1().Secrets(""), informers.Options{})
		c := appController(s.Context(), s.cs, "test", func(ctx context.Context, a *app) error {
			secret, err := controller.Get(ctx, secrets, a.Namespace, "env")
			if err != nil {
				return err
			}
			_, err = controller.List(ctx, secrets, "other", labels.SelectorFromSet(labels.Set{"app": "shop"}))
			a.Status.Children = 1
			return errors.Join(err, declaring(maps, configMap("a", string(secret.Data["key"])))(ctx, a), controller.SaveStatus(ctx, a))
		})
		c.Owns(maps)
		s.run(c)
		env := controller.Step{Verb: "get", Resource: "secrets", Namespace: "default", Name: "env", Result: "not found"}
		e, ok := c.Explain(shop)
		require.True(s, ok)
		assert.Equal(s, controller.Waiting, e.Outcome)
		assert.Equal(s, []controller.Step{{Verb: "start"}}, e.Causes)
		assert.Equal(s, []controller.Step{env}, e.Reads)

		s.add(&corev1.Secret{ObjectMeta: named("default/env"), Data: map[string][]byte{"key": []byte("hunter2")}})
		c.Enqueue(shop)
		s.settle()
		handler := controller.ExplainHandler(c).ServeHTTP
		body := assert.HTTPBody(handler, http.MethodGet, "/", url.Values{"namespace": {"default"}, "name": {"shop"}})
		assert.NotContains(s, body, "hunter2")
		var all []controller.Explanation
		require.NoError(s, json.Unmarshal([]byte(body), &all))
		e, env.Result = all[0], ""
		assert.Equal(s, []controller.Step{{Verb: "enqueued"}}, e.Causes)
		assert.Equal(s, []controller.Step{
			env, {Verb: "list", Resource: "secrets", Namespace: "other", Selector: "app=shop"},
			{Verb: "declare", Resource: "configmaps", Namespace: "default", Name: "a", Result: "unchanged"},
		}, e.Reads)
		assert.Empty(s, e.Writes)
		env.Verb = "added"
		assert.Equal(s, []controller.Step{env}, e.LastWrite.Causes)
		assert.Equal(s, []controller.Step{
			{Verb: "apply", Resource: "configmaps", Namespace: "default", Name: "a"},
			{Verb: "update", Resource: "apps.example.com/status", Namespace: "default", Name: "shop"},
		}, e.LastWrite.Writes)

		assert.HTTPStatusCode(s, handler, http.MethodGet, "/", url.Values{"name": {"shop"}}, http.StatusNotFound)
		assert.HTTPStatusCode(s, handler, http.MethodGet, "/", nil, http.StatusBadRequest)
	})
}

func TestAReconcileHasItsLoggerAndItsWrapper(t *testing.T) {
	inScene(t, func(s *scene) {
		type spanKey struct{}
		var (
			log     bytes.Buffer
			wrapped []error
		)
		s.want("1")
		c := controller.New(informers.Start(s.Context(), appsOn(s.cs), informers.Options{}), func(ctx context.Context, _ *app) (controller.Result, error) {
			controller.Logger(ctx).Info("hello")
			assert.Equal(s, controller.ReconcileID(ctx), ctx.Value(spanKey{}))
			return controller.Result{}, controller.Terminal(assert.AnError)
		}, controller.Options{
			Logger: slog.New(slog.NewTextHandler(&log, nil)),
			Wrap: func(ctx context.Context, key types.NamespacedName, next func(context.Context) error) error {
				assert.Equal(s, shop, key)
				wrapped = append(wrapped, next(context.WithValue(ctx, spanKey{}, controller.ReconcileID(ctx))))
				return wrapped[0]
			},
		})
		s.run(c)()
		require.Len(s, wrapped, 1)
		assert.ErrorIs(s, wrapped[0], assert.AnError)
		e, _ := c.Explain(shop)
		assert.Contains(s, log.String(), "msg=hello controller=app namespace=default name=shop reconcileID="+e.ID)
		assert.Contains(s, log.String(), "reconcileID="+e.ID+" error=")
		assert.Same(s, slog.Default(), controller.Logger(s.Context()))
	})
}

func TestRunAllEndsWithItsFirstFailure(t *testing.T) {
	inScene(t, func(s *scene) {
		defer s.refuse("secrets", errForbidden, "list", "watch")()
		healthy, refused := mapController(s.Context(), s.cs, "healthy"), mapController(s.Context(), s.cs, "refused")
		refused.Owns(informers.Start(s.Context(), s.cs.CoreV1().Secrets(""), informers.Options{}))
		assert.ErrorContains(s, controller.RunAll(s.Context(), healthy, refused), `run controller "refused"`)
		assert.ErrorContains(s, controller.RunAll(s.Context(), healthy, healthy), "prune the other's children")
	})
}
