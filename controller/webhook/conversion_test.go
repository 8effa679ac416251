package webhook_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/controller/webhook"
	"github.com/kubeskiff/skiff/controller/webhook/webhooktest"
)

func conversionOf(version string, objects ...string) string {
	return fmt.Sprintf(`{"apiVersion":"apiextensions.k8s.io/v1","kind":"ConversionReview","request":{"uid":"u","desiredAPIVersion":%q,"objects":[%s]}}`,
		version, strings.Join(objects, ","))
}

func convert(t *testing.T, hooks http.Handler, review string) (objects []json.RawMessage, result metav1.Status) {
	var reply struct {
		Response struct {
			ConvertedObjects []json.RawMessage
			Result           metav1.Status
		}
	}
	require.NoError(t, json.Unmarshal(post(hooks, "/convert", strings.NewReader(review)).Body.Bytes(), &reply))
	return reply.Response.ConvertedObjects, reply.Response.Result
}

const identity = `"name":"a","namespace":"web","uid":"1","resourceVersion":"2","generation":3,"creationTimestamp":"2030-01-01T00:00:00Z",
	"finalizers":["example.com/a"],"ownerReferences":[{"apiVersion":"v1","kind":"Pod","name":"p","uid":"4"}],"labels":{"a":"b"},
	"managedFields":[{"manager":"m","fieldsV1":{"f:spec":{}}}]`

func object(version, annotations, spec string) string {
	return fmt.Sprintf(`{"apiVersion":"db.example.com/%s","kind":"Database","metadata":{%s,"annotations":{%s}},"spec":{%s}}`, version, identity, annotations, spec)
}

func TestConversionGoesThroughOtherVersionsAndKeepsMetadata(t *testing.T) {
	hooks, v2 := newHooks(), databases
	v2.Version = "v2"
	webhook.Convert(hooks, v2, databases,
		func(u *unstructured.Unstructured) (*Database, error) {
			count, _, err := unstructured.NestedInt64(u.Object, "spec", "count")
			return &Database{Spec: DatabaseSpec{Replicas: int32(count)}}, err
		},
		func(db *Database) (*unstructured.Unstructured, error) {
			return &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"count": db.Spec.Replicas}}}, nil
		})
	forms := map[string]string{
		"v1alpha1": object("v1alpha1", `"k":"v"`, `"size":5`), "v1": object("v1", `"k":"v"`, `"replicas":5`), "v2": object("v2", `"k":"v"`, `"count":5`),
	}
	for version, want := range forms {
		objects, result := convert(t, hooks, conversionOf("db.example.com/"+version, forms["v1alpha1"], forms["v1"], forms["v2"]))
		require.Len(t, objects, 3, result.Message)
		for _, got := range objects {
			assert.JSONEq(t, want, string(got))
		}
	}
}

func TestAFunctionThatCopiesOnlyTheNameLosesNoLabels(t *testing.T) {
	hooks := webhook.New()
	webhook.Convert(hooks, oldDatabases, databases, func(old *OldDatabase) (*Database, error) {
		return &Database{ObjectMeta: metav1.ObjectMeta{Name: old.Name}}, nil
	}, fromV1)
	const metadata = `"metadata":{"name":"a","labels":{"a":"b"},"annotations":{"c":"d"}}`
	objects, result := convert(t, hooks, conversionOf("db.example.com/v1", `{"apiVersion":"db.example.com/v1alpha1","kind":"Database",`+metadata+`}`))
	require.Len(t, objects, 1, result.Message)
	require.Contains(t, string(objects[0]), metadata)
}

func TestConversionMayChangeOnlyLabelsAndAnnotations(t *testing.T) {
	hooks := webhook.New()
	webhook.Convert(hooks, oldDatabases, databases,
		func(old *OldDatabase) (*Database, error) {
			db := &Database{ObjectMeta: *old.DeepCopy(), Spec: DatabaseSpec{Engine: old.Annotations["engine"]}}
			delete(db.Annotations, "engine")
			return db, nil
		},
		func(db *Database) (*OldDatabase, error) {
			return &OldDatabase{ObjectMeta: metav1.ObjectMeta{Name: "other", Annotations: map[string]string{"engine": db.Spec.Engine}}}, nil
		})
	current, old := object("v1", `"k":"v"`, `"engine":"e","replicas":0`), object("v1alpha1", `"k":"v","engine":"e"`, `"size":0`)
	objects, _ := convert(t, hooks, conversionOf("db.example.com/v1alpha1", current))
	require.JSONEq(t, old, string(objects[0]))
	objects, _ = convert(t, hooks, conversionOf("db.example.com/v1", old))
	require.JSONEq(t, current, string(objects[0]))
}

func TestAFailedConversionNamesTheObjectAndReturnsNothing(t *testing.T) {
	log, hooks := captureLog(t), webhook.New()
	webhook.Convert(hooks, oldDatabases, databases,
		func(*OldDatabase) (*Database, error) { return nil, nil },
		func(*Database) (*OldDatabase, error) { return nil, errors.New("hunter2") })
	for want, review := range map[string]string{
		`convert Database "a" in namespace "web" from db.example.com/v1 to db.example.com/v1alpha1: hunter2`: conversionOf("db.example.com/v1alpha1", object("v1alpha1", "", ""), object("v1", "", "")),

		"returned no object":        conversionOf("db.example.com/v1", object("v1alpha1", "", "")),
		"no registered conversions": conversionOf("db.example.com/v9", database),
		"read object 0":             conversionOf("db.example.com/v1", "5"),
		`not "AdmissionReview"`:     creation,
	} {
		objects, result := convert(t, hooks, review)
		assert.Empty(t, objects)
		assert.Equal(t, metav1.StatusFailure, result.Status)
		assert.Contains(t, result.Message, want)
	}
	require.NotContains(t, log.String(), "hunter2")

	huge, reply := httptest.NewRequest(http.MethodPost, "/convert", nil), httptest.NewRecorder()
	huge.ContentLength = 256<<20 + 1
	huge.Header.Set("Content-Type", "application/json")
	hooks.ServeHTTP(reply, huge)
	require.Equal(t, http.StatusRequestEntityTooLarge, reply.Code)
}

func TestOldDatabasesSurviveConversion(t *testing.T) {
	webhooktest.RoundTrip[*OldDatabase](t, newHooks(), oldDatabases, databases)
	webhooktest.RoundTrip(t, newHooks(), databases, oldDatabases, func(db *Database) { db.Spec.Storage = nil })
}

type failures struct {
	testing.TB
	text string
}

func (f *failures) Errorf(format string, args ...any) { f.text += fmt.Sprintf(format, args...) }

func TestRoundTripNamesTheFieldThatIsLost(t *testing.T) {
	lost := &failures{TB: t}
	webhooktest.RoundTrip[*Database](lost, newHooks(), databases, oldDatabases)
	require.Contains(t, lost.text, "spec.storage is lost")

	narrowed, hooks := &failures{TB: t}, webhook.New()
	webhook.Convert(hooks, oldDatabases, databases, toV1, func(db *Database) (*OldDatabase, error) {
		db.Spec.Replicas = int32(int16(db.Spec.Replicas))
		return fromV1(db)
	})
	webhooktest.RoundTrip[*OldDatabase](narrowed, hooks, oldDatabases, databases)
	require.Contains(t, narrowed.text, "spec.size was ")
}
