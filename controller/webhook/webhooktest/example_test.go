package webhooktest_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/controller/webhook"
	"github.com/kubeskiff/skiff/controller/webhook/webhooktest"
)

type OldQueue struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Size              int32 `json:"size"`
}

type Queue struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Capacity          int32 `json:"capacity"`
}

func ExampleRoundTrip() {
	var t *testing.T // the test's own
	oldQueues := typed.Resource{Group: "example.com", Version: "v1alpha1", Kind: "Queue", Plural: "queues"}
	queues := typed.Resource{Group: "example.com", Version: "v1", Kind: "Queue", Plural: "queues"}

	hooks := webhook.New()
	webhook.Convert(hooks, oldQueues, queues,
		func(old *OldQueue) (*Queue, error) { return &Queue{Capacity: old.Size}, nil },
		func(q *Queue) (*OldQueue, error) { return &OldQueue{Size: q.Capacity}, nil })

	webhooktest.RoundTrip[*OldQueue](t, hooks, oldQueues, queues)
	webhooktest.RoundTrip[*Queue](t, hooks, queues, oldQueues)
}
