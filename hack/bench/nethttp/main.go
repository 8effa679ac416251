// Command nethttp is the benchmark's floor for a single call: it gets pods with
// net/http alone, over HTTP/2, and throws their bytes away.
package main

import (
	"context"
	"io"
	"net/http"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeskiff/skiff/hack/bench/work"
)

func main() {
	work.Main(func(ctx context.Context, job work.Job) []work.Measure {
		transport := job.Server.Transport()
		transport.ForceAttemptHTTP2, transport.DisableCompression = true, true
		header := http.Header{"Authorization": {"Bearer " + job.Server.Token}, "Accept": {runtime.ContentTypeProtobuf}}
		return work.Gets(job, func(name string) {
			req := work.Must(http.NewRequestWithContext(ctx, http.MethodGet, job.Server.Host+"/api/v1/namespaces/"+job.Namespace+"/pods/"+name, nil))
			req.Header = header
			resp := work.Must(transport.RoundTrip(req))
			defer resp.Body.Close()
			work.Expect("status", resp.StatusCode, http.StatusOK)
			work.Must(io.Copy(io.Discard, resp.Body))
		})
	})
}
