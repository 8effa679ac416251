package webhook_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/clientset/typed"
	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/controller/webhook"
	"github.com/kubeskiff/skiff/rest"
)

const (
	mutatePath   = "/mutate-db-example-com-v1-database"
	validatePath = "/validate-db-example-com-v1-database"
	database     = `{"apiVersion":"db.example.com/v1","kind":"Database","metadata":{"name":"a"},"spec":{"replicas":1}}`
)

func reviewOf(operation, objects string) string {
	return fmt.Sprintf(`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"u","name":"a",
		"kind":{"group":"db.example.com","version":"v1","kind":"Database"},"operation":%q%s}}`, operation, objects)
}

var creation = reviewOf("CREATE", `,"object":`+database)

func post(hooks http.Handler, path string, body io.Reader) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(http.MethodPost, path, body), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/json")
	hooks.ServeHTTP(reply, request)
	return reply
}

func responseIn(t testing.TB, reply *httptest.ResponseRecorder) *admissionv1.AdmissionResponse {
	t.Helper()
	var review admissionv1.AdmissionReview
	require.NoError(t, json.Unmarshal(reply.Body.Bytes(), &review), reply.Body.String())
	return review.Response
}

func admit(t testing.TB, hooks http.Handler, path, review string) *admissionv1.AdmissionResponse {
	t.Helper()
	return responseIn(t, post(hooks, path, strings.NewReader(review)))
}

func validating(check func(context.Context) error) *webhook.Hooks {
	hooks := webhook.New()
	webhook.Validate(hooks, databases, func(ctx context.Context, _, _ *Database) error { return check(ctx) })
	return hooks
}

// captureLog replaces the default logger until the test ends.
func captureLog(t testing.TB) *bytes.Buffer {
	var log bytes.Buffer
	old := slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	t.Cleanup(func() { slog.SetDefault(old) })
	return &log
}

func TestPathsAreKubebuilders(t *testing.T) {
	hooks := newHooks()
	webhook.Default(hooks, corev1client.PodResource, func(context.Context, *corev1.Pod) error { return nil })
	mutating, validating := hooks.Webhooks(registrationv1.WebhookClientConfig{Service: &registrationv1.ServiceReference{Name: "hooks"}})
	require.Equal(t, []string{"/mutate--v1-pod", mutatePath, validatePath},
		[]string{*mutating[0].ClientConfig.Service.Path, *mutating[1].ClientConfig.Service.Path, *validating[0].ClientConfig.Service.Path})
}

func TestDefaultSendsOnlyTheChange(t *testing.T) {
	untyped := webhook.New()
	webhook.Default(untyped, databases, func(_ context.Context, db *unstructured.Unstructured) error {
		return unstructured.SetNestedField(db.Object, "postgres", "spec", "engine")
	})
	replacing := webhook.New()
	webhook.Default(replacing, databases, func(_ context.Context, db *Database) error {
		*db = Database{ObjectMeta: db.ObjectMeta, Spec: DatabaseSpec{Engine: "postgres", Storage: db.Spec.Storage}}
		return nil
	})
	review := strings.Replace(creation, `"replicas":1`, `"storage":"1024Mi","future":true`, 1)
	for _, hooks := range []*webhook.Hooks{newHooks(), untyped, replacing} {
		response := admit(t, hooks, mutatePath, review)
		require.True(t, response.Allowed)
		require.JSONEq(t, `[{"op":"add","path":"/spec/engine","value":"postgres"}]`, string(response.Patch))
		require.Nil(t, admit(t, hooks, mutatePath, strings.Replace(review, `"future"`, `"engine":"postgres","future"`, 1)).PatchType)
	}
}

func TestErrorsBecomeRefusals(t *testing.T) {
	required, forbidden := field.Required(field.NewPath("spec", "a"), ""), field.Forbidden(field.NewPath("spec", "b"), "no")
	missing := apierrors.NewNotFound(corev1.Resource("secrets"), "s")
	const both = `Database.db.example.com "a" is invalid: [spec.a: Required value, spec.b: Forbidden: no]`
	for _, c := range []struct {
		err     error
		code    int32
		message string
	}{
		{errors.New("not today"), 403, "not today"},
		{required, 422, `Database.db.example.com "a" is invalid: spec.a: Required value`},
		{field.ErrorList{required, forbidden}.ToAggregate(), 422, both},
		{errors.Join(required, forbidden), 422, both},
		{errors.Join(required, errors.New("and more")), 403, "spec.a: Required value\nand more"},
		{fmt.Errorf("check the quota: %w", apierrors.NewServiceUnavailable("down")), 503, "check the quota: down"},
		{missing, 404, `secrets "s" not found`},
		{fmt.Errorf("get: %w", missing), 403, `get: secrets "s" not found`},
		{fmt.Errorf("get: %w", apierrors.NewUnauthorized("expired")), 403, "get: expired"},
	} {
		response := admit(t, validating(func(context.Context) error { return c.err }), validatePath, creation)
		assert.Equal(t, []any{false, c.code, c.message}, []any{response.Allowed, response.Result.Code, response.Result.Message})
	}
}

func TestAnyTextReachesTheClient(t *testing.T) {
	const text = "one\r\ntwo\rthree\x1b\u0085four\xff"
	response := admit(t, validating(func(ctx context.Context) error { webhook.Warn(ctx, text); return errors.New(text) }), validatePath, creation)
	require.EqualValues(t, 403, response.Result.Code)
	require.Equal(t, []string{"one two three four\ufffd"}, response.Warnings)
	_, err := utilnet.NewWarningHeader(299, "", response.Warnings[0]) // as the API server does
	require.NoError(t, err)
}

func TestBadReviewsAreRefused(t *testing.T) {
	edit := func(old, replacement string) string { return strings.Replace(creation, old, replacement, 1) }
	for want, review := range map[string]string{
		"read the AdmissionReview":      creation[:len(creation)/2],
		`not "ConversionReview"`:        edit("AdmissionReview", "ConversionReview"),
		`in "admission.k8s.io/v2"`:      edit("admission.k8s.io/v1", "admission.k8s.io/v2"),
		"has no request":                edit(`"request"`, `"other"`),
		"has no uid":                    edit(`"uid"`, `"other"`),
		`not "Pod"`:                     edit(`"kind":"Database"}`, `"kind":"Pod"}`),
		`not "Secret"`:                  edit(`"kind":"Database",`, `"kind":"Secret",`),
		"has no object":                 reviewOf("CREATE", `,"object":null`),
		"has no oldObject":              edit("CREATE", "UPDATE"),
		`the operation "CONNECT"`:       edit("CREATE", "CONNECT"),
		"cannot be read as a Database":  edit(`"replicas":1`, `"replicas":"many"`),
		"exceeded max depth":            edit(`"replicas":1`, `"deep":`+strings.Repeat("[", 20_000)),
		"one AdmissionReview is 16 MiB": creation + strings.Repeat(" ", 16<<20),
	} {
		// The reader hides the length, as a chunked request does.
		response := responseIn(t, post(newHooks(), validatePath, io.MultiReader(strings.NewReader(review))))
		require.False(t, response.Allowed, want)
		assert.Contains(t, response.Result.Message, want)
	}
	assert.Contains(t, admit(t, newHooks(), "/validate-other", creation).Result.Message, "no webhook is registered")
	for method, code := range map[string]int{http.MethodGet: 405, http.MethodPost: 415} {
		reply := httptest.NewRecorder()
		newHooks().ServeHTTP(reply, httptest.NewRequest(method, validatePath, strings.NewReader(creation)))
		assert.Equal(t, code, reply.Code)
	}
}

func TestAPanicRefusesOneRequestAndLogsNoContent(t *testing.T) {
	log := captureLog(t)
	var act func()
	hooks := validating(func(context.Context) error { act(); return nil })
	for _, act = range []func(){func() { panic("hunter2") }, func() { panic(errors.New("hunter2")) }, runtime.Goexit} {
		response := admit(t, hooks, validatePath, creation)
		require.False(t, response.Allowed)
		require.EqualValues(t, 500, response.Result.Code)
	}
	act = func() {}
	require.True(t, admit(t, hooks, validatePath, creation).Allowed)
	typedNil := validating(func(context.Context) error { return (*field.Error)(nil) })
	require.False(t, admit(t, typedNil, validatePath, creation).Allowed)
	require.Contains(t, log.String(), "admission_test.go")
	require.NotContains(t, log.String(), "hunter2")
}

func TestASlowHookIsRefusedBeforeTheAPIServerGivesUp(t *testing.T) {
	captureLog(t)
	synctest.Test(t, func(t *testing.T) {
		hooks := validating(func(context.Context) error { time.Sleep(time.Minute); return nil })
		for query, want := range map[string]time.Duration{"?timeout=10s": 9500, "?timeout=1s": 800, "?timeout=1h": 29500, "": 29500} {
			start := time.Now()
			response := admit(t, hooks, validatePath+query, creation)
			require.False(t, response.Allowed)
			require.Equal(t, want*time.Millisecond, time.Since(start))
		}
		time.Sleep(time.Minute)
	})
}

func TestTheTimeToReadAReviewCounts(t *testing.T) {
	captureLog(t)
	synctest.Test(t, func(t *testing.T) {
		hooks := validating(func(ctx context.Context) error { <-ctx.Done(); return nil })
		body, sender := io.Pipe()
		time.AfterFunc(3*time.Second, func() {
			_, err := io.WriteString(sender, creation)
			sender.CloseWithError(err)
		})
		start := time.Now()
		require.EqualValues(t, 504, responseIn(t, post(hooks, validatePath+"?timeout=10s", body)).Result.Code)
		require.Equal(t, 9500*time.Millisecond, time.Since(start))
	})
}

func TestAPatchThatCannotBeWrittenIsTheWebhooksFailure(t *testing.T) {
	hooks := webhook.New()
	webhook.Default(hooks, databases, func(_ context.Context, db *unstructured.Unstructured) error {
		db.Object["spec"] = make(chan int)
		return nil
	})
	require.EqualValues(t, 500, admit(t, hooks, mutatePath, creation).Result.Code)
}

func TestMistakesInRegistrationPanic(t *testing.T) {
	require.Panics(t, func() { webhook.Default(newHooks(), databases, func(context.Context, *Database) error { return nil }) })
	require.Panics(t, func() { webhook.Convert(newHooks(), databases, oldDatabases, fromV1, toV1) })
	require.Panics(t, func() { webhook.Convert(webhook.New(), databases, corev1client.PodResource, fromV1, toV1) })
}

// Whatever arrives, the answer is a review, and it admits only what a hook has passed.
func FuzzReview(f *testing.F) {
	captureLog(f)
	for _, seed := range []string{
		creation, reviewOf("UPDATE", `,"object":`+database+`,"oldObject":`+database), reviewOf("DELETE", `,"oldObject":`+database),
		conversionOf("db.example.com/v1alpha1", database), "", "null", `{"request":{"object":[]}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		called, hooks := false, webhook.New()
		webhook.Validate(hooks, databases, func(context.Context, *Database, *Database) error { called = true; return nil })
		webhook.ValidateDelete(hooks, databases, func(context.Context, *Database) error { called = true; return nil })
		require.Equal(t, responseIn(t, post(hooks, validatePath, bytes.NewReader(body))).Allowed, called)

		for _, path := range []string{mutatePath, "/convert"} {
			reply := post(newHooks(), path, bytes.NewReader(body))
			require.True(t, json.Valid(reply.Body.Bytes()), reply.Body.String())
			require.NotContains(t, reply.Body.String(), "its log has the stack")
		}
	})
}

func TestAnUpdateOfAnObjectFromAHookKeepsItsUnknownFields(t *testing.T) {
	type slim struct {
		metav1.TypeMeta   `json:",inline"`
		metav1.ObjectMeta `json:"metadata"`
	}
	ctx, resource := t.Context(), typed.Resource{Group: "db.example.com", Version: "v1", Kind: "Database", Plural: "databases", Namespaced: true}
	client := fake.NewServer(t, resource).Clientset().REST()
	whole, stored := typed.For[*unstructured.Unstructured](client, resource).Namespace("default"), &unstructured.Unstructured{}
	require.NoError(t, stored.UnmarshalJSON([]byte(database)))
	stored, err := whole.Create(ctx, stored, rest.CreateOptions{})
	require.NoError(t, err)
	data, err := stored.MarshalJSON()
	require.NoError(t, err)

	var seen *slim
	hooks := webhook.New()
	webhook.ValidateDelete(hooks, resource, func(_ context.Context, db *slim) error { seen = db; return nil })
	require.True(t, admit(t, hooks, validatePath, reviewOf("DELETE", `,"oldObject":`+string(data))).Allowed)
	seen.Labels = map[string]string{"seen": "true"}
	_, err = typed.For[*slim](client, resource).Update(ctx, seen, rest.UpdateOptions{})
	require.NoError(t, err)

	updated, err := whole.Get(ctx, "a", rest.GetOptions{})
	require.NoError(t, err)
	require.Equal(t, stored.Object["spec"], updated.Object["spec"])
}
