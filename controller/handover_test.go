package controller_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	admissionclient "github.com/kubeskiff/skiff/clientset/typed/admissionregistration/v1"
	batchclient "github.com/kubeskiff/skiff/clientset/typed/batch/v1"
	coreclient "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/internal/testing/faultproxy"
	"github.com/kubeskiff/skiff/listers"
	"github.com/kubeskiff/skiff/rest"
)

func TestAStandbyThatLagsNeverMakesAChildTooMany(t *testing.T) {
	const handovers, replicas = 200, 3
	namespace, dice := clustertest.Namespace(t), rand.New(rand.NewPCG(1, 2))
	type replica struct {
		*controller.Controller
		lag faultproxy.WatchLag
	}
	created, settled := make(chan struct{}, replicas), make(chan string, 100)
	var current atomic.Pointer[string]
	var pair [2]replica
	for i := range pair {
		r, cfg := &pair[i], clustertest.Config(t)
		cfg.WrapTransport = r.lag.Wrap
		w := worldOn(t, cfg, namespace)
		children := informers.Start(t.Context(), w.children, informers.Options{})
		lister, err := children.Lister(t.Context())
		require.NoError(t, err)
		byOwner := listers.NewIndex(lister, controller.OwnerUID)
		r.Controller = controller.New(w.ownerInformer(), func(ctx context.Context, owner *corev1.ConfigMap) (done controller.Result, _ error) {
			if len(byOwner.Keys(owner.UID)) < replicas {
				_, err := w.createChild(ctx, owner)
				created <- struct{}{}
				return done, err
			}
			if owner.Name == *current.Load() {
				settled <- owner.Name
			}
			return done, nil
		}, controller.Options{})
		r.Owns(children)
	}

	w, stop := worldOn(t, clustertest.Config(t), namespace), run(t, pair[0].Controller)
	for i := range handovers {
		standby := &pair[(i+1)%2]
		standby.lag.Hold()
		current.Store(new(fmt.Sprint("owner-", i)))
		owner, before := w.owner(*current.Load()), 1+dice.IntN(replicas)
		receiveN(t, created, before)
		stop()
		time.AfterFunc(time.Duration(dice.IntN(20))*time.Millisecond, standby.lag.Release)
		standby.Enqueue(w.key(owner.Name))
		stop = run(t, standby.Controller)
		receiveN(t, created, replicas-before)
		for receive(t, settled) != owner.Name {
			continue
		}
		require.Empty(t, created, "handover %d", i)
	}
	stop()
	children, err := w.children.List(t.Context(), rest.ListOptions{})
	require.NoError(t, err)
	assert.Len(t, children.Items, handovers*replicas)
}

// counted returns a lagging world, and the number of its reads that are not watches.
func counted(t *testing.T) (*world, *atomic.Int32) {
	var (
		lag   faultproxy.WatchLag
		reads atomic.Int32
	)
	cfg := clustertest.Config(t)
	cfg.WrapTransport, cfg.Logger = lag.Wrap, quiet
	cfg.Observe = func(_ context.Context, attempt rest.Attempt) {
		if attempt.Method == http.MethodGet && attempt.Verb != "watch" {
			reads.Add(1)
		}
	}
	lag.Delay(5 * time.Millisecond)
	return worldOn(t, cfg, clustertest.Namespace(t)), &reads
}

var somePod = corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}, RestartPolicy: corev1.RestartPolicyNever}

func TestCreatesBindsAndDeletesCostNoQuestions(t *testing.T) {
	const count = 100
	w, reads := counted(t)
	pods, done := coreclient.New(w.client).Pods(w.namespace), make(chan struct{}, count)
	createOwners(w, count)
	all := informers.Start(t.Context(), pods, informers.Options{})
	var watched []*informers.Informer[*corev1.Pod]
	c := controller.New(w.ownerInformer(), func(ctx context.Context, owner *corev1.ConfigMap) (result controller.Result, _ error) {
		for _, inf := range watched {
			_, err := inf.Lister(ctx)
			assert.NoError(t, err)
		}
		cached, err := all.Lister(ctx)
		if err != nil {
			return result, err
		}
		meta := metav1.ObjectMeta{Name: owner.Name}
		assert.NoError(t, controller.SetOwner(&meta, owner))
		switch pod, _ := cached.Get(owner.Name); {
		case pod == nil:
			_, err = pods.Create(ctx, &corev1.Pod{ObjectMeta: meta, Spec: somePod}, rest.CreateOptions{})
		case pod.Spec.NodeName == "":
			err = pods.Bind(ctx, &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Name: "near"}}, rest.CreateOptions{})
		default:
			err = w.owners.Delete(ctx, owner.Name, rest.DeleteOptions{})
			done <- struct{}{}
		}
		assert.NoError(t, err)
		return result, nil
	}, controller.Options{})
	for _, opts := range []informers.Options{{FieldSelector: "spec.nodeName="}, {FieldSelector: "spec.nodeName=far"}, {Shard: informers.Shard{Count: 2}}} {
		watched = append(watched, informers.Start(t.Context(), pods, opts))
	}
	c.Owns(all)
	c.Owns(informers.Start(t.Context(), w.owners, informers.Options{LabelSelector: "other"}))
	run(t, c)
	receiveN(t, done, count)
	assert.LessOrEqual(t, reads.Load(), int32(10), "only Run's start may ask, or a watch that a busy machine delays")
}

func TestAWebhookThatIsDownCostsNoQuestions(t *testing.T) {
	w, reads := counted(t)
	hooks := admissionclient.New(w.client).ValidatingWebhookConfigurations()
	refusing := faultproxy.Start(t, "")
	refusing.Refuse(true)
	_, err := hooks.Create(t.Context(), &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: w.namespace},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "down.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
			ClientConfig:      admissionv1.WebhookClientConfig{URL: new("https://" + refusing.Addr())},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: w.namespace}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"secrets"}},
			}},
		}},
	}, rest.CreateOptions{})
	require.NoError(t, err)
	owner, children := w.owner("a"), informers.Start(t.Context(), w.children, informers.Options{})
	for refusals := 0; refusals < 20; {
		_, err := w.createChild(t.Context(), owner)
		if err != nil {
			require.ErrorContains(t, err, "failed calling webhook")
			refusals++
		}
		_, err = children.Lister(t.Context())
		require.NoError(t, err)
	}
	assert.Zero(t, reads.Load())
}

func TestListerShowsWhatADeletedCollectionBecame(t *testing.T) {
	w, _ := counted(t)
	jobs := batchclient.New(w.client).Jobs(w.namespace)
	inf := informers.Start(t.Context(), jobs, informers.Options{})
	for _, policy := range []*metav1.DeletionPropagation{nil, new(metav1.DeletePropagationForeground)} {
		job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{GenerateName: "job-"}, Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: somePod}}}
		job, err := jobs.Create(t.Context(), job, rest.CreateOptions{})
		require.NoError(t, err)
		require.NoError(t, jobs.DeleteCollection(t.Context(), rest.DeleteOptions{PropagationPolicy: policy}, rest.ListOptions{}))
		lister, err := inf.Lister(t.Context())
		require.NoError(t, err)
		require.Contains(t, lister.Keys(labels.Everything()), w.key(job.Name))
		for job := range lister.All(labels.Everything()) {
			assert.NotNil(t, job.DeletionTimestamp)
		}
	}
}
