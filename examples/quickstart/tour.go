package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/rest"
)

func tour(ctx context.Context, out io.Writer, cfg *rest.Config) error {
	cs, err := clientset.NewForConfig(cfg)
	if err != nil {
		return err
	}
	defer cs.Close()
	maps := cs.CoreV1().ConfigMaps(cmp.Or(cfg.Namespace, "default"))

	// A label of this run's own keeps it away from everything else in the cluster.
	id := rand.String(5)
	ours := rest.ListOptions{LabelSelector: "skiff-quickstart=" + id}

	inf := informers.Start(ctx, maps, informers.Options{LabelSelector: ours.LabelSelector})
	if _, err := inf.Lister(ctx); err != nil {
		return err
	}
	nextEvent, unsubscribe := iter.Pull2(inf.Events(ctx))
	defer unsubscribe()
	printChanges := func(n int) error {
		for range n {
			event, err, _ := nextEvent()
			if err != nil {
				return err
			}
			fmt.Fprintf(out, "  %-8s %s, colour %s\n", event.Type, event.Key.Name, event.Object().Labels["colour"])
		}
		return nil
	}

	fmt.Fprintln(out, "Create three config maps")
	for _, fruit := range []string{"apple", "lime", "pear"} {
		cm := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
			Name: fruit + "-" + id, Labels: map[string]string{"skiff-quickstart": id, "colour": "green"},
		}}
		if _, err := maps.Create(ctx, cm, rest.CreateOptions{}); err != nil {
			return err
		}
	}
	if err := printChanges(3); err != nil {
		return err
	}

	fmt.Fprintln(out, "Update one")
	apple, err := maps.Get(ctx, "apple-"+id, rest.GetOptions{})
	if err != nil {
		return err
	}
	apple.Labels["colour"] = "red"
	if _, err := maps.Update(ctx, apple, rest.UpdateOptions{}); err != nil {
		return err
	}
	if err := printChanges(1); err != nil {
		return err
	}

	fmt.Fprintln(out, "Ask the lister, which has every write so far, for the red ones")
	lister, err := inf.Lister(ctx)
	if err != nil {
		return err
	}
	for cm := range lister.All(labels.SelectorFromSet(labels.Set{"colour": "red"})) {
		fmt.Fprintf(out, "  %s, of %d cached\n", cm.Name, lister.Len())
	}

	fmt.Fprintln(out, "Page through the server, two at a time")
	for cm, err := range maps.All(ctx, rest.ListOptions{LabelSelector: ours.LabelSelector, Limit: 2}) {
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "  %s\n", cm.Name)
	}

	fmt.Fprintln(out, "Delete them")
	if err := maps.DeleteCollection(ctx, rest.DeleteOptions{}, ours); err != nil {
		return err
	}
	return printChanges(3)
}
