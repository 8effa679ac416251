package webhooktest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/controller/webhook"
)

type failures struct {
	testing.TB
	text string
}

func (f *failures) Errorf(format string, args ...any) { f.text += fmt.Sprintf(format, args...) }

// A Deployment has times, quantities, numbers that may be names, and deep lists.
func TestRoundTripReachesEveryPartOfALargeType(t *testing.T) {
	v1 := typed.Resource{Group: "example.com", Version: "v1", Kind: "App", Plural: "apps"}
	v2 := v1
	v2.Version = "v2"
	same := func(d *appsv1.Deployment) (*appsv1.Deployment, error) { return d, nil }
	hooks := webhook.New()
	webhook.Convert(hooks, v1, v2, same, same)
	RoundTrip[*appsv1.Deployment](t, hooks, v1, v2)

	lossy, got := webhook.New(), &failures{TB: t}
	webhook.Convert(lossy, v1, v2, same, func(d *appsv1.Deployment) (*appsv1.Deployment, error) {
		for i := range d.Spec.Template.Spec.Containers {
			d.Spec.Template.Spec.Containers[i].Resources.Limits = nil
		}
		return d, nil
	})
	RoundTrip[*appsv1.Deployment](got, lossy, v1, v2)
	require.Regexp(t, `spec.template.spec.containers\[\d\].resources.limits is lost`, got.text)
}
