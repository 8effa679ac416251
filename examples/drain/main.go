// Drain cordons a node and evicts its pods, as fast as their disruption budgets
// allow. Static pods and those of DaemonSets stay.
//
//	go run ./examples/drain [-force] [-timeout 10m] node-1
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/rest"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	var load rest.LoadOptions
	flags := flag.NewFlagSet("drain", flag.ExitOnError)
	load.AddFlags(flags)
	force := flags.Bool("force", false, "also evict pods that have no controller, or have data in an emptyDir")
	timeout := flags.Duration("timeout", 10*time.Minute, "how long all of it may take")
	retry := flags.Duration("retry", 5*time.Second, "the pause after a disruption budget has said no")
	_ = flags.Parse(args)
	if flags.NArg() != 1 {
		return errors.New("name one node, after any flags")
	}

	cfg, err := rest.LoadConfig(load)
	if err != nil {
		return err
	}
	client, err := rest.NewClient(cfg)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, *timeout)
	defer cancel()

	d := drainer{core: corev1client.New(client), log: log.New(out, "", 0), force: *force, retry: *retry}
	return d.drain(ctx, flags.Arg(0))
}

type drainer struct {
	core  *corev1client.Client
	log   *log.Logger
	force bool
	retry time.Duration
}

func (d drainer) drain(ctx context.Context, node string) error {
	cordon := func(n *corev1.Node) error { n.Spec.Unschedulable = true; return nil }
	if _, err := d.core.Nodes().Modify(ctx, node, cordon, rest.UpdateOptions{}); err != nil {
		return err
	}
	d.log.Printf("%s: cordoned", node)

	pods, err := d.podsToEvict(ctx, node)
	if err != nil {
		return err
	}
	var evictions sync.WaitGroup
	failures := make([]error, len(pods))
	for i, pod := range pods {
		evictions.Go(func() { failures[i] = d.evict(ctx, pod) })
	}
	evictions.Wait()
	if err := errors.Join(failures...); err != nil {
		return err
	}
	d.log.Printf("%s: drained", node)
	return nil
}

// podsToEvict fails if evicting one of them would lose something.
func (d drainer) podsToEvict(ctx context.Context, node string) (pods []*corev1.Pod, refusals error) {
	onNode := rest.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String()}
	for pod, err := range d.core.Pods("").All(ctx, onNode) {
		if err != nil {
			return nil, err
		}
		owner := metav1.GetControllerOf(pod)
		finished := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		hasData := slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil })
		switch {
		case owner != nil && owner.Kind == "DaemonSet", metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey):
			d.log.Printf("%s/%s: stays, as it belongs to the node", pod.Namespace, pod.Name)
		case (owner == nil || hasData) && !finished && !d.force:
			refusals = errors.Join(refusals, fmt.Errorf("%s/%s has no controller or has an emptyDir; pass -force to evict it", pod.Namespace, pod.Name))
		default:
			pods = append(pods, pod)
		}
	}
	return pods, refusals
}

func (d drainer) evict(ctx context.Context, pod *corev1.Pod) error {
	pods, name := d.core.Pods(pod.Namespace), pod.Namespace+"/"+pod.Name
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Name: pod.Name},
		DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID)), // spares a successor of the same name
	}
	err := pods.Evict(ctx, eviction, rest.CreateOptions{})
	for apierrors.IsTooManyRequests(err) {
		d.log.Printf("%s: waiting: %v", name, err)
		select {
		case <-time.After(d.retry):
			err = pods.Evict(ctx, eviction, rest.CreateOptions{})
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		}
	}
	switch {
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause): // it takes no evictions, and deletes its pods itself
		d.log.Printf("%s: waiting: its namespace is being deleted", name)
	case err == nil, apierrors.IsNotFound(err), apierrors.IsConflict(err):
		d.log.Printf("%s: evicted", name)
	default:
		return err
	}
	if err := pods.WaitGone(ctx, pod.Name, pod.UID); err != nil {
		return err
	}
	d.log.Printf("%s: gone", name)
	return nil
}
