package prune

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"
	"sigs.k8s.io/randfill"

	"github.com/kubeskiff/skiff/apis/extra"
	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/testing/samples"
)

func pruned(t *testing.T, obj any, rule Rule, zero ...string) string {
	t.Helper()
	body, err := Of(obj, rule, zero, nil)
	require.NoError(t, err)
	return string(body.JSON)
}

func TestBuiltInKindsLoseTheirZeroFieldsOutsideAtomicValues(t *testing.T) {
	for want, obj := range map[string]any{
		`{"metadata":{"labels":{"a":""}}}`:           &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"a": ""}}},
		`{"spec":{"replicas":0}}`:                    &appsv1.Deployment{Spec: appsv1.DeploymentSpec{Replicas: new(int32(0))}},
		`{"spec":{"ports":[{"port":80}]}}`:           &corev1.Service{Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}},
		`{"spec":{"podSelector":{},"ingress":[{}]}}`: &networkingv1.NetworkPolicy{Spec: networkingv1.NetworkPolicySpec{Ingress: []networkingv1.NetworkPolicyIngressRule{{}}}},
		`{}`:           &rbacv1.Role{},
		`{"rules":[]}`: &rbacv1.Role{Rules: []rbacv1.PolicyRule{}},
		`{"rules":[{"verbs":null,"apiGroups":[""]}]}`: &rbacv1.Role{Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}}}},
		`{"name":"a","emptyDir":{}}`:                  &corev1.Volume{Name: "a", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		`{"data":{"empty":"","full":"YQ=="}}`:         &corev1.Secret{Data: map[string][]byte{"empty": nil, "full": []byte("a")}},
		`{"limits":{"cpu":"0"}}`:                      &corev1.ResourceRequirements{Limits: corev1.ResourceList{"cpu": {}}},
	} {
		assert.JSONEq(t, want, pruned(t, obj, ZeroValues))
	}
}

func TestAPrunedObjectDecodesAsThePlainOneDoes(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0.4).NumElements(1, 2).Funcs(
		func(q *resource.Quantity, c randfill.Continue) {
			*q = *resource.NewMilliQuantity(c.Int63n(3), resource.DecimalSI)
		},
		func(n *int32, c randfill.Continue) { *n = c.Int31n(2) },
		func(f *metav1.FieldsV1, _ randfill.Continue) { *f = metav1.FieldsV1{} },
	)
	for _, sample := range []any{corev1.Pod{}, corev1.Service{}, corev1.Node{}, appsv1.StatefulSet{}, batchv1.CronJob{}, networkingv1.NetworkPolicy{}} {
		normal := func(data []byte) string {
			decoded := reflect.New(reflect.TypeOf(sample)).Interface()
			require.NoError(t, json.Unmarshal(data, decoded))
			data, err := json.Marshal(decoded)
			require.NoError(t, err)
			return string(data)
		}
		for range 50 {
			obj := reflect.New(reflect.TypeOf(sample)).Interface()
			filler.Fill(obj)
			plain, err := json.Marshal(obj)
			require.NoError(t, err)
			for _, rule := range []Rule{ZeroValues, Tags} {
				require.Equal(t, normal(plain), normal([]byte(pruned(t, obj, rule))))
			}
		}
	}
}

type custom struct {
	Required int                  `json:"required"`
	Optional bool                 `json:"optional,omitempty"`
	List     []custom             `json:"list"`
	Empty    []string             `json:"empty,omitempty"`
	ByName   map[string]*custom   `json:"byName"`
	Status   struct{ Next *int }  `json:"status,omitzero"`
	Port     intstr.IntOrString   `json:"port,omitzero"`
	When     metav1.Time          `json:"when"`
	Since    metav1.Time          `json:"since,omitzero"`
	Raw      runtime.RawExtension `json:"raw"`
	Any      any                  `json:"any"`
	Count    int64                `json:"count,string,omitempty"`
	Ratio    float64              `json:"ratio,omitzero"`
	Next     *custom              `json:"next"`
}

func TestCustomKindsFollowTheirTagsAndLoseTheirNulls(t *testing.T) {
	assert.JSONEq(t, `{"required":0}`, pruned(t, &custom{Empty: []string{}}, Tags))
	assert.JSONEq(t, `{"required":0,"list":[{"required":0}],"byName":{},"raw":{"a":null},"any":{"b":[1,null]},"count":"3","ratio":0.5}`,
		pruned(t, &custom{
			List: []custom{{}}, ByName: map[string]*custom{"none": nil}, Raw: runtime.RawExtension{Raw: []byte(`{ "a": null }`)},
			Any: map[string]any{"b": []any{1, nil}}, Count: 3, Ratio: 0.5,
		}, Tags))
}

func TestAnyStructIsAppliedAsItIsCreatedButForItsNulls(t *testing.T) {
	var withoutNulls func(any) any
	withoutNulls = func(value any) any {
		switch value := value.(type) {
		case map[string]any:
			for name, member := range value {
				value[name] = withoutNulls(member)
			}
			maps.DeleteFunc(value, func(_ string, member any) bool { return member == nil || member == "" }) // nil bytes are ""
		case []any:
			for i, item := range value {
				value[i] = cmp.Or(withoutNulls(item), any(""))
			}
		}
		return value
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			goType := samples.Struct(t)
			obj := reflect.New(goType).Interface()
			_ = json.Unmarshal([]byte(samples.Document(t, goType)), obj) // a partial result will do
			created, wantErr := json.Marshal(obj)
			body, err := Of(obj, Tags, nil, nil)
			require.Equal(t, wantErr == nil, err == nil, "%s: %v, and upstream: %v", goType, err, wantErr)
			if err == nil {
				var want, got any
				require.NoError(t, errors.Join(json.Unmarshal(created, &want), json.Unmarshal(body.JSON, &got)))
				require.Equal(t, withoutNulls(want), withoutNulls(got), "%s", goType)
			}
		}
	})
}

// open has the methods that skiffgen writes for a struct that keeps other members.
type open struct {
	Sidecar corev1.Container `json:"sidecar"`
	Extra   extra.Fields     `json:"-"`
}

func (o open) MarshalJSON() ([]byte, error) {
	type fields open
	return extra.Marshal(fields(o), o.Extra)
}

func (o *open) UnmarshalJSON([]byte) error { return errors.ErrUnsupported }

func TestOnlyASparseKindChangesHowTheStructsOfKubernetesAreWritten(t *testing.T) {
	type plain struct {
		metav1.ObjectMeta `json:"metadata"`

		Own  struct{} `json:"own,omitempty"`
		Open open     `json:"open"`
	}
	type sparse struct {
		metav1.TypeMeta `json:",inline" skiff:"sparse"`
		plain
	}
	obj := plain{
		ObjectMeta: metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{}},
		Open:       open{corev1.Container{Args: []string{}}, extra.Fields{"other": []byte("null")}},
	}
	for sidecar, obj := range map[string]any{`{"name":"","resources":{}}`: &obj, `{"name":"","args":[]}`: &sparse{plain: obj}} {
		data, err := Whole(obj)
		require.NoError(t, err)
		assert.JSONEq(t, `{"metadata":{},"own":{},"open":{"other":null,"sidecar":`+sidecar+`}}`, string(data))
	}
}

func TestATidyObjectHasNoEmptyStructs(t *testing.T) {
	data, err := Tidy(&corev1.Service{Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}})
	require.NoError(t, err)
	require.JSONEq(t, `{"spec":{"ports":[{"port":80}]}}`, string(data))
}

func TestEqualObjectsGiveEqualBytes(t *testing.T) {
	obj := &corev1.ConfigMap{Data: map[string]string{"d": "", "b": "", "e": "", "a": "", "c": ""}}
	for range 20 {
		require.Equal(t, `{"data":{"a":"","b":"","c":"","d":"","e":""}}`, pruned(t, obj, ZeroValues))
	}
}

func TestValuesWithNoJSONAreRefused(t *testing.T) {
	loop := &custom{}
	loop.Next = loop
	for _, obj := range []*custom{loop, {Raw: runtime.RawExtension{Raw: []byte(`1, "forged": 2`)}}, {Any: func() {}}} {
		_, err := Of(obj, Tags, nil, nil)
		require.Error(t, err)
	}
}

func BenchmarkJSON(b *testing.B) {
	labels := map[string]string{"app": "web", "tier": "front"}
	obj := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web", Labels: labels}, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(2)), Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: "web", Image: "web:1", Ports: []corev1.ContainerPort{{ContainerPort: 80}}, Env: []corev1.EnvVar{{Name: "MODE", Value: "fast"}},
			Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"cpu": resource.MustParse("1")}},
		}}}},
	}}
	b.Run("pruned", func(b *testing.B) {
		for b.Loop() {
			_, _ = Of(obj, ZeroValues, nil, nil)
		}
	})
	b.Run("plain", func(b *testing.B) {
		for b.Loop() {
			_, _ = codec.MarshalJSON(obj)
		}
	})
}
