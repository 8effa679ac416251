package testcluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/rest"
)

// Hooks is what [Admit] needs of the Hooks of package controller/webhook.
type Hooks interface {
	http.Handler
	Webhooks(server registrationv1.WebhookClientConfig) ([]registrationv1.MutatingWebhook, []registrationv1.ValidatingWebhook)
	Converted() []schema.GroupResource
}

// Admit serves hooks on loopback until the test ends, and returns once the API
// server of cfg calls them. It makes their webhook configurations, and points the
// CRD of each converted kind at them, so those CRDs must exist. All of that is
// undone when the test ends. Meanwhile the hooks see the requests of every test
// that shares the server.
func Admit(t testing.TB, cfg *rest.Config, hooks Hooks) {
	t.Helper()
	a := &admission{t: t, name: "testcluster-" + strings.ToLower(rand.Text())}
	config := *cfg
	config.WarningHandler = func(_ context.Context, text string) {
		if text == a.name {
			a.marked.Store(true)
		}
	}
	var err error
	a.client, err = rest.NewClient(&config)
	a.check(err)
	t.Cleanup(a.client.Close)

	mux := http.NewServeMux()
	mux.Handle("/", hooks)
	mux.HandleFunc(probePath, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
	server := httptest.NewTLSServer(mux)
	t.Cleanup(server.Close)
	caBundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	at := func(path string) registrationv1.WebhookClientConfig {
		return registrationv1.WebhookClientConfig{URL: new(server.URL + path), CABundle: caBundle}
	}

	for _, resource := range hooks.Converted() {
		a.convert(resource, at("/convert"))
	}
	mutating, validating := hooks.Webhooks(at(""))
	configure(a, "mutatingwebhookconfigurations", mutating, at(probePath))
	configure(a, "validatingwebhookconfigurations", validating, at(probePath))
}

const probePath = "/testcluster-probe"

// admission is one call of Admit. An API server takes a moment to act on what
// it has stored, so each change comes with a mark whose effect can be awaited.
type admission struct {
	t      testing.TB
	client *rest.Client
	name   string      // of the configurations, and of the marks
	marked atomic.Bool // a reply had the mark as a warning
}

// configure installs webhooks, with one more that fails only a probe's dry run.
func configure[Webhook any](a *admission, plural string, webhooks []Webhook, probe registrationv1.WebhookClientConfig) {
	a.t.Helper()
	if len(webhooks) == 0 {
		return
	}
	labels := map[string]string{a.name: plural}
	entries := []any{registrationv1.ValidatingWebhook{
		Name: "probe.testcluster.invalid", ClientConfig: probe, ObjectSelector: &metav1.LabelSelector{MatchLabels: labels},
		AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registrationv1.SideEffectClassNone),
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Create},
			Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"podtemplates"}},
		}},
	}}
	for _, webhook := range webhooks {
		entries = append(entries, webhook)
	}
	probed := func() bool {
		_, err := a.send(http.MethodPost, "/api/v1/namespaces/default/podtemplates", url.Values{"dryRun": {metav1.DryRunAll}}, map[string]any{
			"metadata": metav1.ObjectMeta{Name: a.name, Labels: labels},
			"template": json.RawMessage(`{"spec": {"containers": [{"name": "probe", "image": "probe"}]}}`),
		})
		return err != nil && strings.Contains(err.Error(), "probe.testcluster.invalid")
	}

	path := "/apis/admissionregistration.k8s.io/v1/" + plural
	_, err := a.send(http.MethodPost, path, nil, map[string]any{"metadata": metav1.ObjectMeta{Name: a.name}, "webhooks": entries})
	a.check(err)
	a.t.Cleanup(func() {
		_, err := a.send(http.MethodDelete, path+"/"+a.name, nil, nil)
		a.check(err)
		a.await("stop calling the hooks", func() bool { return !probed() })
	})
	a.await("call the hooks", probed)
}

// convert sends a CRD's conversions to the hooks until the test ends.
func (a *admission) convert(resource schema.GroupResource, server registrationv1.WebhookClientConfig) {
	a.t.Helper()
	original, err := a.setConversion(resource, map[string]any{
		"strategy": "Webhook",
		"webhook":  map[string]any{"clientConfig": server, "conversionReviewVersions": []string{"v1"}},
	})
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("%w; install the CRD first", err)
	}
	a.check(err)
	a.t.Cleanup(func() {
		if _, err := a.setConversion(resource, original); !apierrors.IsNotFound(err) {
			a.check(err)
		}
	})
}

// setConversion replaces a CRD's spec.conversion, and returns the old one. Its
// mark is a deprecation warning, which takes effect with it and is then removed.
func (a *admission) setConversion(resource schema.GroupResource, conversion any) (old any, _ error) {
	a.t.Helper()
	path := "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/" + resource.String()
	data, err := a.send(http.MethodGet, path, nil, nil)
	if err != nil {
		return nil, err
	}
	var crd struct {
		Spec struct {
			Scope      string
			Conversion any
			Versions   []struct {
				Name               string
				Served, Deprecated bool
				DeprecationWarning *string
			}
		}
	}
	if err := json.Unmarshal(data, &crd); err != nil {
		return nil, err
	}
	set := func(path string, value any) any { return map[string]any{"op": "add", "path": path, "value": value} }
	for i, version := range crd.Spec.Versions {
		if !version.Served {
			continue
		}
		object, at := "/apis/"+resource.Group+"/"+version.Name, fmt.Sprint("/spec/versions/", i)
		if crd.Spec.Scope == "Namespaced" {
			object += "/namespaces/default"
		}
		for _, warning := range []*string{&a.name, version.DeprecationWarning} {
			marking := warning == &a.name
			patch := []any{set("/spec/conversion", conversion), set(at+"/deprecated", marking || version.Deprecated), set(at+"/deprecationWarning", warning)}
			if _, err := a.send(http.MethodPatch, path, nil, patch); err != nil {
				return nil, err
			}
			a.await("use the conversion of "+resource.String(), func() bool {
				a.marked.Store(false)
				_, err := a.send(http.MethodGet, object+"/"+resource.Resource+"/"+a.name, nil, nil)
				return apierrors.IsNotFound(err) && a.marked.Load() == marking
			})
		}
		return crd.Spec.Conversion, nil
	}
	return nil, errors.New("the CRD " + resource.String() + " serves no version")
}

// send does not use the test's context, which has ended when the cleanups run.
func (a *admission) send(method, path string, query url.Values, body any) (_ []byte, err error) {
	request := rest.Request{Method: method, Path: path, Query: query, Header: http.Header{"Content-Type": {rest.ContentTypeJSON}}}
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", string(types.JSONPatchType))
	}
	if body != nil {
		request.Body, err = json.Marshal(body)
		if err != nil {
			return nil, err
		}
	}
	return a.client.Read(context.Background(), request)
}

func (a *admission) await(what string, done func() bool) {
	a.t.Helper()
	const limit = 2 * time.Minute
	for start := time.Now(); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > limit {
			a.check(fmt.Errorf("the API server did not %s within %s", what, limit))
		}
	}
}

func (a *admission) check(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatalf("testcluster: admit webhooks: %v", err)
	}
}
