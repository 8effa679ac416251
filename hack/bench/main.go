// Command bench measures Skiff beside client-go. It seeds a real API server,
// runs each library in turn in a process of its own, and prints the ratios as
// the table in docs/performance.md. It runs on Linux, from its own folder.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"

	corev1 "k8s.io/api/core/v1"

	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/hack/bench/work"
	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

var (
	pods       = flag.Int("pods", 10_000, "the usual number of pods; all other sizes follow from it")
	rounds     = flag.Int("rounds", 3, "how often each library runs each job; the median is reported")
	only       = flag.String("only", "", "run only the jobs whose names match this regular expression")
	skip       = flag.String("skip", "^$", "leave out the jobs whose names match this regular expression")
	update     = flag.Bool("update", false, "write the results into docs/performance.md and its chart; jobs that were not run keep their rows")
	profiles   = flag.String("profiles", "", "write each worker's CPU profile into this folder")
	bin        = flag.String("bin", "", "keep the workers in this folder, so that later runs need not link them again")
	serve      = flag.Bool("serve", false, "only start a server and print its kubeconfig, so that runs can share one seeding")
	kubeconfig = flag.String("kubeconfig", "", "use the server that -serve started")
)

func main() {
	flag.Parse()
	log.SetFlags(log.Ltime)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	if *kubeconfig == "" {
		cluster := work.Must(testcluster.Launch(ctx, testcluster.Options{}))
		defer func() { work.Check(cluster.Close()) }()
		*kubeconfig = cluster.Kubeconfig()
	}
	if *serve {
		fmt.Println(*kubeconfig)
		<-ctx.Done()
		return
	}

	config := work.Must(rest.LoadConfig(rest.LoadOptions{Path: *kubeconfig}))
	b := &bench{
		ctx: ctx, client: work.Must(rest.NewClient(config)), bin: *bin, built: map[string]bool{},
		server:   work.Server{Host: config.Host, Token: config.BearerToken, CA: config.CAData},
		recorded: map[string][]corev1.Pod{},
	}
	if b.bin == "" {
		b.bin = work.Must(os.MkdirTemp("", "skiff-bench"))
		defer os.RemoveAll(b.bin)
	}

	all, results := contests(*pods), map[string][]row{}
	fmt.Print(tableHead)
	for _, c := range all {
		if regexp.MustCompile(*only).MatchString(c.name) && !regexp.MustCompile(*skip).MatchString(c.name) {
			results[c.name] = b.hold(c)
			printRows(os.Stdout, results[c.name])
		}
	}
	if *update {
		updatePage(all, results)
	}
}

type bench struct {
	ctx      context.Context
	client   *rest.Client
	server   work.Server
	bin      string
	built    map[string]bool
	recorded map[string][]corev1.Pod // by namespace
}

// hold runs the contestants alternately, so that a drift in the machine's speed
// falls on all alike.
func (b *bench) hold(c contest) []row {
	c.data.seed(b.ctx, b.client)
	c.job.Namespace = c.data.namespace
	if c.job.Kind == work.Nodes {
		c.job.Namespace = ""
	}
	var frames recording
	if c.replayed {
		namespace := c.data.namespace
		if b.recorded[namespace] == nil {
			b.recorded[namespace] = work.Must(corev1client.New(b.client).Pods(namespace).List(b.ctx, rest.ListOptions{})).Items
		}
		frames = record(b.recorded[namespace], c.job.Objects)
	}

	var ours, theirs, stripped runs
	for range c.rounds() {
		ours = append(ours, b.enter(c, c.job, cmp.Or(c.entrant, skiff), frames))
		theirs = append(theirs, b.enter(c, c.job, c.peer(), frames))
		if c.stripped {
			job := c.job
			job.Strip = true
			stripped = append(stripped, b.enter(c, job, c.peer(), frames))
		}
	}
	return c.rows(ours, theirs, stripped)
}

// enter runs one job once with one library.
func (b *bench) enter(c contest, job work.Job, worker string, frames recording) (measures []work.Measure) {
	if c.program != "" {
		return b.measureProgram(worker+"-"+c.program, job)
	}
	job.Server = b.server
	if frames != nil {
		var stop func()
		job.Server, stop = frames.serve()
		defer stop()
	}
	job.Server.Remote = c.remote
	if *profiles != "" {
		job.Profile = filepath.Join(*profiles, regexp.MustCompile(`\W+`).ReplaceAllString(worker+" "+c.name, "-")+".prof")
	}
	cmd := exec.CommandContext(b.ctx, b.build(worker), string(work.Must(json.Marshal(job))))
	cmd.Stderr = os.Stderr
	warmMemory(64<<20 + 36<<10*job.Objects)
	work.Check(json.Unmarshal(work.Must(cmd.Output()), &measures))
	if c.cleanUp != nil {
		c.cleanUp(b.ctx, b.client, job.Namespace)
	}
	return measures
}

// warmMemory touches so many bytes and frees them. A virtual machine's host takes
// idle pages back, and would charge whichever worker came next for their return.
func warmMemory(size int) {
	const flags = syscall.MAP_PRIVATE | syscall.MAP_ANON
	memory := work.Must(syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, flags))
	for i := 0; i < size; i += os.Getpagesize() {
		memory[i] = 1
	}
	work.Check(syscall.Munmap(memory))
}

// build returns the path of the program in a folder of this module.
func (b *bench) build(folder string) string {
	path := filepath.Join(b.bin, filepath.Base(folder))
	if !b.built[folder] {
		b.built[folder] = true
		b.goBuild(folder, path)
	}
	return path
}

func (b *bench) goBuild(folder, path string, env ...string) *os.ProcessState {
	cmd := exec.CommandContext(b.ctx, "go", "build", "-ldflags=-s -w", "-o", path, "./"+folder)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	work.Check(cmd.Run())
	return cmd.ProcessState
}
