package webhook_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/clientset/typed"
	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/controller/webhook"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

func databaseCRD(t testing.TB) string {
	data, err := os.ReadFile("testdata/databases.yaml")
	require.NoError(t, err)
	return string(data)
}

func TestHooksRunOnTheFake(t *testing.T) {
	server := fake.NewServer(t, databases, oldDatabases)
	server.Admit(newHooks())
	require.NoError(t, server.Add(&OldDatabase{
		TypeMeta: metav1.TypeMeta{APIVersion: "db.example.com/v1alpha1", Kind: "Database"}, ObjectMeta: metav1.ObjectMeta{Name: "old"}, Spec: OldDatabaseSpec{Size: 5},
	}))
	client := typed.For[*Database](server.Clientset().REST(), databases).Namespace("default")
	db, err := client.Create(t.Context(), &Database{ObjectMeta: metav1.ObjectMeta{Name: "new"}}, rest.CreateOptions{})
	require.NoError(t, err)
	require.Equal(t, "postgres", db.Spec.Engine)
	db, err = client.Get(t.Context(), "old", rest.GetOptions{})
	require.NoError(t, err)
	require.EqualValues(t, 5, db.Spec.Replicas)
}

func TestAHookOnTheFakeMayWriteTheObjectUnderReview(t *testing.T) {
	server, hooks := fake.NewServer(t, databases), webhook.New()
	require.NoError(t, server.Add(&Database{ObjectMeta: metav1.ObjectMeta{Name: "a"}}))
	client := typed.For[*Database](server.Clientset().REST(), databases).Namespace("default")
	patch := func(ctx context.Context, body string) (*Database, error) {
		return client.Patch(ctx, "a", "application/merge-patch+json", []byte(body), rest.PatchOptions{})
	}
	webhook.Validate(hooks, databases, func(ctx context.Context, _, db *Database) (err error) {
		if db.Spec.Replicas == 0 {
			_, err = patch(ctx, `{"spec":{"replicas":1}}`)
		}
		return err
	})
	server.Admit(hooks)
	db, err := patch(t.Context(), `{"spec":{"engine":"mysql"}}`)
	require.NoError(t, err)
	require.Equal(t, DatabaseSpec{Engine: "mysql", Replicas: 1}, db.Spec, "neither write is lost")
}

// A transcript is all that a server and its hooks said, less what a server chooses freely.
type transcript struct {
	mu    sync.Mutex
	lines []any
}

func (tr *transcript) add(line ...any) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.lines = append(tr.lines, line)
}

func scrub(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for name := range value {
			if name == "uid" || name == "resourceVersion" || name == "time" || name == "continue" || strings.HasSuffix(name, "Timestamp") {
				delete(value, name)
			} else {
				scrub(value[name])
			}
		}
	case []any:
		for _, item := range value {
			scrub(item)
		}
	}
	return value
}

// observedHooks adds to the manual's hooks some that note what they are shown.
func observedHooks(tr *transcript) *webhook.Hooks {
	hooks := newHooks()
	note := func(ctx context.Context, objects ...*unstructured.Unstructured) error {
		r := webhook.Request(ctx)
		line := []any{"hook", r.Operation, r.Namespace, r.RequestKind.Version, r.UserInfo.Username, r.UserInfo.Groups, webhook.DryRun(ctx)}
		for _, obj := range objects {
			if obj != nil {
				line = append(line, scrub(obj.Object))
			}
		}
		tr.add(line...)
		return nil
	}
	webhook.Validate(hooks, databases, func(ctx context.Context, old, db *unstructured.Unstructured) error { return note(ctx, old, db) })
	webhook.ValidateDelete(hooks, databases, func(ctx context.Context, db *unstructured.Unstructured) error { return note(ctx, db) })
	webhook.Default(hooks, corev1client.ConfigMapResource, func(ctx context.Context, cm *corev1.ConfigMap) error {
		if cm.Namespace != "web" {
			return nil
		}
		if cm.Data["refuse"] != "" {
			return errors.New(cm.Data["refuse"])
		}
		metav1.SetMetaDataAnnotation(&cm.ObjectMeta, "by", webhook.Request(ctx).UserInfo.Username)
		return nil
	})
	return hooks
}

// exercise sends the same requests to any server, and checks each status code.
func exercise(t *testing.T, cfg *rest.Config, tr *transcript) {
	cfg.WarningHandler = func(_ context.Context, text string) { tr.add("warning", text) }
	cfg.UserAgent = "tester"
	client := clustertest.ClientFor(t, cfg)
	_, err := corev1client.New(client).Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "web"}}, rest.CreateOptions{})
	require.NoError(t, err)
	send := func(code int, method, path, body string) {
		t.Helper()
		target, err := url.Parse(path)
		require.NoError(t, err)
		call := rest.Request{Method: method, Path: target.Path, Query: target.Query(), Header: http.Header{"Content-Type": {"application/json"}}}
		if strings.Contains(method, "patch") {
			call.Method = http.MethodPatch
			call.Header.Set("Content-Type", "application/"+method)
		}
		if body != "" {
			call.Body, err = yaml.YAMLToJSON([]byte(body))
			require.NoError(t, err)
		}
		data, err := client.Read(t.Context(), call)
		if code != http.StatusOK {
			var status apierrors.APIStatus
			require.ErrorAs(t, err, &status, "%s %s %s", method, path, body)
			require.EqualValues(t, code, status.Status().Code, err)
			tr.add(method, path, status.Status().Reason, status.Status().Message, status.Status().Details)
			return
		}
		require.NoError(t, err, body)
		var reply map[string]any
		require.NoError(t, yaml.Unmarshal(data, &reply))
		tr.add(method, path, scrub(reply))
	}
	const (
		current, old = "/apis/db.example.com/v1/namespaces/web/databases", "/apis/db.example.com/v1alpha1/namespaces/web/databases"
		configMaps   = "/api/v1/namespaces/web/configmaps"
		merge, apply = "merge-patch+json", "apply-patch+yaml"
	)
	db := func(version, name, spec string) string {
		return fmt.Sprintf(`{apiVersion: db.example.com/%s, kind: Database, metadata: {name: %s}, spec: {%s}}`, version, name, spec)
	}
	send(200, "POST", current, db("v1", "a", "storage: 1024Mi, tier: null, users: [{name: u}], limits: {idle: null}"))
	send(200, "POST", current+"?dryRun=All", db("v1", "b", "replicas: 2"))
	send(200, "POST", old, db("v1alpha1", "b", ""))
	send(200, "GET", current, "")
	send(200, "GET", old, "")
	send(200, merge, current+"/a", `spec: {replicas: 2, engine: null}`)
	send(200, merge, current+"/a", `{}`)
	send(422, merge, current+"/a", `spec: {engine: mysql}`)
	send(422, merge, old+"/b", `spec: {engine: mysql}`)
	send(200, merge, old+"/b", `spec: {size: 7}`)
	send(200, merge, current+"/a/status", `status: {phase: Ready}`)
	send(200, apply, current+"/c?fieldManager=one", db("v1", "c", "replicas: 1"))
	send(200, apply, current+"/c?fieldManager=one", db("v1", "c", "replicas: 3"))
	send(200, merge, current+"/c", `metadata: {labels: {protected: "true"}}`)
	send(403, "DELETE", current+"/c", "")
	send(403, "DELETE", old+"?labelSelector=protected", "")
	send(200, "DELETE", current+"/a?dryRun=All", "")
	send(200, "DELETE", old+"/b", "")
	send(200, "GET", current, "")

	cfg.Impersonate = rest.ImpersonationConfig{UserName: "deployer", Groups: []string{"system:masters"}}
	client = clustertest.ClientFor(t, cfg)
	send(200, "POST", configMaps, `metadata: {name: a}`)
	send(403, "PUT", configMaps+"/a", `{metadata: {name: a}, data: {refuse: not now}}`)
	send(200, "PUT", configMaps+"/a", `{metadata: {name: a}, data: {k: v}}`)
	send(200, "DELETE", current+"/a", "")
}

func TestTheFakeAndARealServerAgree(t *testing.T) {
	var want, got transcript
	// A watch cache that lags would show the hooks a stale object, and then the request again.
	cluster := clustertest.Launch(t, testcluster.Options{APIServerFlags: []string{"--watch-cache=false"}})
	cfg, hooks := cluster.Config(), observedHooks(&want)
	clustertest.InstallCRD(t, cfg, databaseCRD(t))
	t.Run("real", func(t *testing.T) {
		testcluster.Admit(t, cfg, hooks)
		exercise(t, cluster.Config(), &want)

		if kubectl := os.Getenv("SKIFF_TEST_KUBECTL"); kubectl != "" {
			run := func(args string) string {
				flags := []string{"--kubeconfig", cluster.Kubeconfig(), "--cache-dir", t.TempDir(), "-n", "web"}
				output, _ := exec.CommandContext(t.Context(), kubectl, append(flags, strings.Fields(args)...)...).CombinedOutput()
				return string(output)
			}
			require.Equal(t, "Warning: two replicas have no quorum once one fails\n"+`The Database "c" is invalid: spec.engine: Invalid value: "mysql": cannot change`+"\n",
				run(`patch database c --type merge -p {"spec":{"engine":"mysql","replicas":2}}`))
			require.Equal(t, `Error from server (Forbidden): admission webhook "validate.databases.v1.db.example.com" denied the request: remove the label protected first`+"\n",
				run("delete database c"))
		}
	})
	require.NoError(t, typed.For[*Database](clustertest.ClientFor(t, cfg), databases).Namespace("web").Delete(t.Context(), "c", rest.DeleteOptions{}), "the hooks are gone")

	server := fake.NewServer(t)
	require.NoError(t, server.AddYAML(strings.NewReader(databaseCRD(t))))
	server.Admit(observedHooks(&got))
	exercise(t, server.Config(), &got)
	require.Empty(t, cmp.Diff(want.lines, got.lines), "-real +fake")
}
