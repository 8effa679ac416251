package verbs_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset/typed"
	appsclient "github.com/kubeskiff/skiff/clientset/typed/apps/v1"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

// deployment has few of a Deployment's fields.
type deployment struct {
	metav1.TypeMeta   `json:",inline" skiff:"protobuf"`
	metav1.ObjectMeta `json:"metadata" protobuf:"bytes,1,opt,name=metadata"`

	Spec struct {
		Replicas *int32 `json:"replicas,omitempty" protobuf:"varint,1,opt,name=replicas"`
		Template struct {
			Spec podSpec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
		} `json:"template" protobuf:"bytes,3,opt,name=template"`
	} `json:"spec" protobuf:"bytes,2,opt,name=spec"`
	Status struct {
		Replicas int32 `json:"replicas,omitempty" protobuf:"varint,2,opt,name=replicas"`
	} `json:"status" protobuf:"bytes,3,opt,name=status"`
}

type podSpec struct {
	Containers  []container  `json:"containers" protobuf:"bytes,2,rep,name=containers"`
	Affinity    *struct{}    `json:"affinity,omitempty" protobuf:"bytes,18,opt,name=affinity"`
	Tolerations []toleration `json:"tolerations,omitempty" protobuf:"bytes,22,rep,name=tolerations"`
}

type container struct {
	Name  string `json:"name" protobuf:"bytes,1,opt,name=name"`
	Image string `json:"image,omitempty" protobuf:"bytes,2,opt,name=image"`
}

type toleration struct {
	Key string `json:"key,omitempty" protobuf:"bytes,1,opt,name=key"`
}

// fixture is one stored Deployment, with a client of each age.
type fixture struct {
	stored  *appsv1.Deployment
	current appsclient.DeploymentClient
	older   typed.Client[*deployment]
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func inEachEncoding(t *testing.T, name string, test func(*testing.T, fixture)) {
	for encoding, contentType := range map[string]string{"JSON": rest.ContentTypeJSON, "protobuf": rest.ContentTypeProtobuf} {
		t.Run(name+" in "+encoding, func(t *testing.T) {
			var firstReply string
			cfg, namespace := clustertest.Config(t), clustertest.Namespace(t)
			cfg.ContentType = contentType
			cfg.WrapTransport = func(next http.RoundTripper) http.RoundTripper {
				return roundTripper(func(r *http.Request) (*http.Response, error) {
					resp, err := next.RoundTrip(r)
					if err == nil && firstReply == "" {
						firstReply = resp.Header.Get("Content-Type")
					}
					return resp, err
				})
			}
			f := fixture{
				current: appsclient.New(clustertest.Client(t)).Deployments(namespace),
				older:   typed.For[*deployment](clustertest.ClientFor(t, cfg), appsclient.DeploymentResource).Namespace(namespace),
			}
			var err error
			f.stored, err = f.current.Create(t.Context(), newDeployment(), rest.CreateOptions{})
			require.NoError(t, err)
			test(t, f)
			require.Contains(t, firstReply, contentType)
		})
	}
}

func newDeployment() *appsv1.Deployment {
	labels := map[string]string{"app": "web"}
	pod := corev1.PodSpec{Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{}}}
	for _, name := range []string{"a", "b", "c"} {
		pod.Containers = append(pod.Containers, corev1.Container{Name: name, Image: "web", WorkingDir: "/" + name})
		pod.Tolerations = append(pod.Tolerations, corev1.Toleration{Key: name, Value: "of-" + name})
	}
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: appsv1.DeploymentSpec{
		MinReadySeconds: 7, Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: pod},
	}}
}

func (f fixture) reread(t *testing.T) *appsv1.Deployment {
	obj, err := f.current.Get(t.Context(), "web", rest.GetOptions{})
	require.NoError(t, err)
	return obj
}

func TestAnOlderTypeHasTheEffectOfTheCurrentOne(t *testing.T) {
	for name, edit := range map[string]struct {
		older   func(*podSpec)
		current func(*corev1.PodSpec)
	}{
		"edit": {
			func(p *podSpec) { p.Containers[1].Image = "new" },
			func(p *corev1.PodSpec) { p.Containers[1].Image = "new" },
		},
		"remove": {
			func(p *podSpec) { p.Containers, p.Tolerations, p.Affinity = p.Containers[1:], p.Tolerations[1:], nil },
			func(p *corev1.PodSpec) {
				p.Containers, p.Tolerations, p.Affinity = p.Containers[1:], p.Tolerations[1:], nil
			},
		},
		"insert": {
			func(p *podSpec) {
				p.Containers = slices.Insert(p.Containers, 0, container{Name: "d", Image: "web"})
				p.Tolerations = slices.Insert(p.Tolerations, 0, toleration{Key: "d"})
			},
			func(p *corev1.PodSpec) {
				p.Containers = slices.Insert(p.Containers, 0, corev1.Container{Name: "d", Image: "web"})
				p.Tolerations = slices.Insert(p.Tolerations, 0, corev1.Toleration{Key: "d"})
			},
		},
		"replace, edit and reorder": {
			func(p *podSpec) {
				p.Containers[0], p.Containers[2].Image = container{Name: "d", Image: "web"}, "new"
				slices.Reverse(p.Containers)
				slices.Reverse(p.Tolerations)
			},
			func(p *corev1.PodSpec) {
				p.Containers[0], p.Containers[2].Image = corev1.Container{Name: "d", Image: "web"}, "new"
				slices.Reverse(p.Containers)
				slices.Reverse(p.Tolerations)
			},
		},
	} {
		inEachEncoding(t, name, func(t *testing.T, f fixture) {
			edit.current(&f.stored.Spec.Template.Spec)
			want, err := f.current.Update(t.Context(), f.stored, rest.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
			require.NoError(t, err)

			obj, err := f.older.Get(t.Context(), "web", rest.GetOptions{})
			require.NoError(t, err)
			edit.older(&obj.Spec.Template.Spec)
			_, err = f.older.Update(t.Context(), obj, rest.UpdateOptions{})
			require.NoError(t, err)
			require.Empty(t, cmp.Diff(want.Spec, f.reread(t).Spec))
		})
	}
}

func TestStatusKeepsItsUnknownFields(t *testing.T) {
	inEachEncoding(t, "ModifyStatus", func(t *testing.T, f fixture) {
		f.stored.Status.ObservedGeneration = 1
		_, err := f.current.UpdateStatus(t.Context(), f.stored, rest.UpdateOptions{})
		require.NoError(t, err)
		_, err = f.older.ModifyStatus(t.Context(), "web", func(d *deployment) error { d.Status.Replicas = 3; return nil }, rest.UpdateOptions{})
		require.NoError(t, err)
		require.Equal(t, appsv1.DeploymentStatus{ObservedGeneration: 1, Replicas: 3}, f.reread(t).Status)
	})
}

func TestAnObjectFromAnInformerKeepsItsUnknownFields(t *testing.T) {
	inEachEncoding(t, "Update", func(t *testing.T, f fixture) {
		lister, err := informers.Start(t.Context(), f.older, informers.Options{DropManagedFields: true}).Lister(t.Context())
		require.NoError(t, err)
		obj, err := lister.Namespace(f.stored.Namespace).Get("web")
		require.NoError(t, err)
		obj.Spec.Replicas, f.stored.Spec.Replicas = new(int32(5)), new(int32(5))
		_, err = f.older.Update(t.Context(), obj, rest.UpdateOptions{})
		require.NoError(t, err)
		require.Empty(t, cmp.Diff(f.stored.Spec, f.reread(t).Spec))

		_, err = f.older.Update(t.Context(), obj, rest.UpdateOptions{})
		require.True(t, apierrors.IsConflict(err), err)
	})
}

func TestAFieldThatCannotBePlacedStopsTheUpdate(t *testing.T) {
	inEachEncoding(t, "Modify", func(t *testing.T, f fixture) {
		_, err := f.older.Modify(t.Context(), "web", func(d *deployment) error {
			d.Spec.Template.Spec.Tolerations[1].Key = "edited or new"
			return nil
		}, rest.UpdateOptions{})
		require.ErrorContains(t, err, "spec.template.spec.tolerations[1].value")
		require.Equal(t, f.stored.ResourceVersion, f.reread(t).ResourceVersion)
	})
}
