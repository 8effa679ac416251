// Tail follows the logs of every pod that matches a selector, including pods
// that appear and containers that restart, until it is interrupted.
//
//	go run ./examples/tail [-namespace shop] [-lines 10] app=web
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"io"
	"log"
	"os"
	"os/signal"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/informers"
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
	flags := flag.NewFlagSet("tail", flag.ExitOnError)
	load.AddFlags(flags)
	lines := flags.Int64("lines", 10, "how many old lines to show of the containers that have already started")
	_ = flags.Parse(args)
	if flags.NArg() != 1 {
		return errors.New("give one label selector, such as app=web, after any flags")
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

	t := &tailer{pods: corev1client.New(client).Pods(cfg.Namespace), out: log.New(out, "", 0), followed: map[types.UID]*followed{}}
	defer t.streams.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	informer := informers.Start(ctx, t.pods, informers.Options{LabelSelector: flags.Arg(0)})
	if _, err := informer.Lister(ctx); err != nil {
		return err
	}
	for event, err := range informer.Events(ctx) {
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil:
			return err
		case event.Type == watch.Deleted:
			t.forget(event.View())
		case event.Initial:
			t.follow(ctx, event.View(), lines)
		default:
			t.follow(ctx, event.View(), nil)
		}
	}
	return nil
}

type tailer struct {
	pods     corev1client.PodClient
	out      *log.Logger // keeps lines whole
	followed map[types.UID]*followed
	streams  sync.WaitGroup
}

// followed is a pod whose logs are open.
type followed struct {
	runs  map[string]int32 // how many runs of each container have been seen
	stops []context.CancelFunc
}

// follow opens the log of each container that has started since the last call.
func (t *tailer) follow(ctx context.Context, pod *corev1.Pod, lines *int64) {
	f := t.followed[pod.UID]
	if f == nil {
		f = &followed{runs: map[string]int32{}}
		t.followed[pod.UID] = f
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		hasLog := c.State.Running != nil || c.State.Terminated != nil || c.LastTerminationState.Terminated != nil
		if !hasLog || f.runs[c.Name] > c.RestartCount {
			continue
		}
		ctx, stop := context.WithCancel(ctx)
		f.runs[c.Name], f.stops = c.RestartCount+1, append(f.stops, stop)
		t.streams.Go(func() {
			defer stop()
			err := t.copyLog(ctx, pod.Name, rest.LogOptions{Container: c.Name, Follow: true, Resume: true, TailLines: lines})
			if !errors.Is(err, io.EOF) && ctx.Err() == nil {
				log.Print(err)
			}
		})
	}
}

func (t *tailer) forget(pod *corev1.Pod) {
	if f := t.followed[pod.UID]; f != nil {
		for _, stop := range f.stops {
			stop()
		}
		delete(t.followed, pod.UID)
	}
}

func (t *tailer) copyLog(ctx context.Context, pod string, opts rest.LogOptions) error {
	stream, err := t.pods.Logs(ctx, pod, opts)
	if err != nil {
		return err
	}
	defer stream.Close()
	for reader := bufio.NewReader(stream); err == nil; {
		var line string
		line, err = reader.ReadString('\n')
		if line != "" {
			t.out.Printf("%s/%s: %s", pod, opts.Container, line)
		}
	}
	return err
}
