package rest_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func post(path, format string, args ...any) rest.Request {
	return rest.Request{Method: http.MethodPost, Path: path, Body: fmt.Appendf(nil, format, args...)}
}

// misbehave is an admission webhook that fails as the object's name says.
func misbehave(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	_ = json.NewDecoder(r.Body).Decode(&review) // the server sends nothing else
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	switch review.Request.Name {
	case "down":
		panic(http.ErrAbortHandler)
	case "denied":
		review.Response.Allowed, review.Response.Result = false, &metav1.Status{Code: 503, Message: "not today"}
	case "bad-patch":
		review.Response.PatchType, review.Response.Patch = new(admissionv1.PatchTypeJSONPatch), []byte(`[{"op":"add","path":"/a/b/c","value":1}]`)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}

func TestAServerErrorThatStoredNothingIsAPlainRefusal(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, config *rest.Config) {
		client, namespace := clustertest.ClientFor(t, config), clustertest.NamespaceOn(t, config)
		hook := serve(t, issue(t, "ca", nil), misbehave)
		ca, _ := json.Marshal(hook.CAData)
		const hooks = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
		read(t, client, post(hooks, `{"metadata":{"name":%q},"webhooks":[{"name":"hook.example.com","sideEffects":"None",
			"admissionReviewVersions":["v1"],"clientConfig":{"url":%q,"caBundle":%s},
			"namespaceSelector":{"matchLabels":{"kubernetes.io/metadata.name":%[1]q}},
			"rules":[{"apiGroups":[""],"apiVersions":["v1"],"resources":["secrets"],"operations":["CREATE"]}]}]}`, namespace, hook.Host, ca))
		defer read(t, client, rest.Request{Method: http.MethodDelete, Path: hooks + "/" + namespace})

		secrets := "/api/v1/namespaces/" + namespace + "/secrets"
		named := func(name string) rest.Request { return post(secrets, `{"metadata":{"name":%q}}`, name) }
		eventually(t, "the webhook is in use", func() bool {
			probe := named("denied")
			probe.Query = url.Values{"dryRun": {"All"}}
			_, err := client.Read(t.Context(), probe)
			return err != nil
		})
		large := func(name string, size int) rest.Request {
			return post("/api/v1/namespaces/"+namespace+"/podtemplates", `{"metadata":{"name":%q},
				"template":{"spec":{"containers":[{"name":"a","image":"a","args":[%q]}]}}}`, name, strings.Repeat("x", size))
		}
		for name, r := range map[string]rest.Request{
			"down": named("down"), "denied": named("denied"), "bad-patch": named("bad-patch"),
			"large": large("large", 1700<<10), "larger": large("larger", 2500<<10),
		} {
			err := failure(t, client, r)
			require.NotErrorIs(t, err, rest.ErrOutcomeUnknown, name)
			require.EqualValues(t, 404, statusOf(t, failure(t, client, rest.Request{Path: r.Path + "/" + name})).Code, name)
		}
	})
}

func TestACollectionsDeleteThatFailsHalfwayHasAnUnknownOutcome(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, config *rest.Config) {
		client := clustertest.ClientFor(t, config)
		maps := "/api/v1/namespaces/" + clustertest.NamespaceOn(t, config) + "/configmaps"
		var first metav1.PartialObjectMetadata
		require.NoError(t, json.Unmarshal([]byte(read(t, client, post(maps, `{"metadata":{"name":"a"}}`))), &first))
		read(t, client, post(maps, `{"metadata":{"name":"b"}}`))

		r := post(maps, `{"preconditions":{"uid":%q}}`, first.UID)
		r.Method = http.MethodDelete
		require.ErrorIs(t, failure(t, client, r), rest.ErrOutcomeUnknown)
		require.EqualValues(t, 404, statusOf(t, failure(t, client, rest.Request{Path: maps + "/a"})).Code)

		r.Query = url.Values{"labelSelector": {"!!"}}
		require.NotErrorIs(t, failure(t, client, r), rest.ErrOutcomeUnknown)
	})
}

func TestTheOutcomeIsUnknownExactlyWhenSomethingMayBeStored(t *testing.T) {
	status := func(message string) string { return fmt.Sprintf(`{"kind":"Status","message":%q}`, message) }
	const secrets, apf = "/api/v1/namespaces/a/secrets", "X-Kubernetes-Pf-Flowschema-Uid"
	dryRun := url.Values{"dryRun": {"All"}}
	deleteAll := rest.Request{Method: http.MethodDelete, Path: secrets}
	for name, c := range map[string]struct {
		request rest.Request
		code    int
		body    string
		headers []string
		unknown bool
	}{
		"the authorizer failed":       {post(secrets, "{}"), 500, `Internal Server Error: "/api": no route`, nil, false},
		"an aggregated API is down":   {create, 503, "service unavailable\n", []string{apf, "1"}, false},
		"a gateway says the same":     {create, 503, "service unavailable\n", nil, true},
		"no address is left":          {create, 500, status("Internal error occurred: failed to allocate a serviceIP: range is full"), nil, false},
		"a malformed apply":           {create, 500, status("failed to create typed patch object (a/b): .x: field not declared"), nil, false},
		"a conversion webhook failed": {create, 500, status(`conversion webhook for a/v1 failed: failed calling webhook "a"`), nil, true},
		"etcd timed out":              {create, 500, status("etcdserver: request timed out"), nil, true},
		"a dry run":                   {rest.Request{Method: "POST", Path: secrets, Query: dryRun}, 504, "", nil, false},
		"a dry delete":                {rest.Request{Method: "DELETE", Path: secrets, Body: []byte(`{"dryRun":["All"]}`)}, 504, "", nil, false},
		"a body overrides the query":  {rest.Request{Method: "DELETE", Path: secrets + "/a", Query: dryRun, Body: []byte(`{}`)}, 504, "", nil, true},
		"a review":                    {post("/apis/authorization.k8s.io/v1/subjectaccessreviews", "{}"), 504, "", nil, false},
		"a collection, forbidden":     {deleteAll, 403, status("secrets is forbidden"), nil, false},
		"a collection, one denied":    {deleteAll, 400, status(`admission webhook "a" denied the request`), nil, true},
		"a collection, a hook down":   {deleteAll, 500, status(`Internal error occurred: failed calling webhook "a"`), nil, true},
		"a namespace, denied":         {rest.Request{Method: "DELETE", Path: "/api/v1/namespaces/a"}, 400, status(`admission webhook "a" denied`), nil, false},
	} {
		client := scripted(t, rest.Config{Host: "https://cluster.test/prefix", Timeout: time.Minute}, func(*http.Request) (*http.Response, error) {
			return reply(c.code, c.body, c.headers...)
		})
		err := failure(t, client, c.request)
		require.Equal(t, c.unknown, errors.Is(err, rest.ErrOutcomeUnknown), "%s: %v", name, err)
	}
	client := scripted(t, rest.Config{MaxRetries: -1}, func(*http.Request) (*http.Response, error) { return nil, io.EOF })
	require.NotErrorIs(t, failure(t, client, rest.Request{Method: "POST", Path: secrets, Query: dryRun}), rest.ErrOutcomeUnknown)
}
