// Package work is what the benchmark's worker processes do. Each workload is
// written once, against a Library that each worker supplies.
package work

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"flag"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"runtime/pprof"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Job is one run of one workload.
type Job struct {
	Workload string
	Server   Server
	Informer
	// Objects is how many the job should find, and Operations how many changes
	// or calls it makes.
	Objects, Operations int
	// Rate is changes a second; 0 is as fast as they go.
	Rate int
	// Callers is how many calls run at once.
	Callers int
	// Profile, if set, names a file for a CPU profile.
	Profile string
}

// Server says how to reach an API server.
type Server struct {
	Host, Token string
	CA          []byte
	// Remote has the workers call the server by a name that is not loopback's, and
	// leaves client-go on its defaults. The bytes still go over loopback.
	Remote bool
}

// Address returns the URL that a worker is given.
func (s Server) Address() string {
	if s.Remote {
		return "https://cluster.test"
	}
	return s.Host
}

// Name returns the name in the server's certificate.
func (s Server) Name() string { return Must(url.Parse(s.Host)).Hostname() }

// Dial connects to the server, whatever address is asked for, and counts what it sends.
func (s Server) Dial(ctx context.Context, network, _ string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, Must(url.Parse(s.Host)).Host)
	if err != nil {
		return nil, err
	}
	return countedConn{conn}, nil
}

// NoProxy keeps the environment's proxy away from a server with a remote name.
func NoProxy(*http.Request) (*url.URL, error) { return nil, nil } //nolint:nilnil // that means no proxy

// Transport returns a plain transport that trusts the server.
func (s Server) Transport() *http.Transport {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(s.CA)
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
}

// Informer describes a cache and who listens to it.
type Informer struct {
	Kind                Kind
	Namespace, Selector string
	// Handlers are subscribers that get each object, and ViewHandlers promise not
	// to change it. KeyHandlers need only its name, as a controller's do.
	Handlers, ViewHandlers, KeyHandlers int
	// Indexed adds an index of pods by node.
	Indexed bool
	// Strip drops managedFields from the cache.
	Strip bool
}

// Subscribers counts the handlers of all kinds.
func (i Informer) Subscribers() int { return i.Handlers + i.ViewHandlers + i.KeyHandlers }

// Kind is a resource and the form it is read in.
type Kind string

// The kinds that are measured.
const (
	Pods             Kind = "pods"
	Nodes            Kind = "nodes"
	Secrets          Kind = "secrets"
	ConfigMaps       Kind = "configmaps"
	Routes           Kind = "httproutes"
	UnstructuredPods Kind = "unstructured"
	PodMetadata      Kind = "metadata"
)

// Library is a Kubernetes client under test.
type Library interface {
	// Inform returns once the cache and its subscribers are synced. Each
	// subscriber calls seen for each event.
	Inform(ctx context.Context, spec Informer, seen func()) Cache
	// List counts the objects of one list, and Iterate those of a paged read.
	List(ctx context.Context, kind Kind, namespace string) int
	Iterate(ctx context.Context, namespace string) int
	// Watch opens a watch on pods, and returns a function that takes n events.
	Watch(ctx context.Context, namespace, version string) (take func(n int))
	Pods(namespace string) Calls
}

// Calls are the single requests, on pods.
type Calls interface {
	Get(ctx context.Context, name string) *corev1.Pod
	Create(ctx context.Context, pod *corev1.Pod) *corev1.Pod
	Update(ctx context.Context, pod *corev1.Pod)
	Patch(ctx context.Context, name string, patch []byte)
	// Applier prepares outside the measurement whatever form Apply needs.
	Applier(pod *corev1.Pod) func(ctx context.Context)
}

// Cache reads an informer's cache. With own set it gives copies that the caller
// could change.
type Cache interface {
	Len() int
	// Scan lists every object, shared, and counts them.
	Scan() int
	// Rest returns once the cache has let go of what it keeps for readers.
	Rest()
	Get(namespace, name string, own bool) *corev1.Pod
	Select(selector labels.Selector, own bool) []*corev1.Pod
	OnNode(node string, own bool) []*corev1.Pod
}

// Main runs the job given as the program's argument, and prints its measures.
func Main(run func(context.Context, Job) []Measure) {
	flag.Parse()
	var job Job
	Check(json.Unmarshal([]byte(flag.Arg(0)), &job))
	if job.Profile != "" {
		Check(pprof.StartCPUProfile(Must(os.Create(job.Profile))))
		defer pprof.StopCPUProfile()
	}
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Minute)
	defer cancel()
	Check(json.NewEncoder(os.Stdout).Encode(run(ctx, job)))
}

// Check ends the program on an error: a failed run has no figure to report.
func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Must is Check for a call with a result.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Expect ends the program if a workload did not do all of its work.
func Expect(what string, got, want int) {
	if got != want {
		log.Fatalf("%s: got %d, want %d", what, got, want)
	}
}
