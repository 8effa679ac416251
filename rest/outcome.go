package rest

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/internal/transport/apipath"
)

// This file decides whether a write that failed may have been carried out.

// isRead reports whether a request changes nothing. Even a PUT or DELETE is
// not safe to repeat: the second would report a conflict with the first.
func isRead(method string) bool {
	return method == "" || method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions
}

// mayHaveRun reports whether a failed attempt may have changed anything. The
// reply is nil if there was none.
func (c *call) mayHaveRun(req *http.Request, resp *http.Response, err error) bool {
	if isRead(req.Method) {
		return false
	}
	path := c.client.addressed(req)
	if path.IsReview() || !path.IsProxy() && isDryRun(req) {
		return false
	}
	refusal, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case !answered || resp == nil:
		return c.delivered
	case stoppedAtTheDoor(resp, refusal):
		return false
	case req.Method == http.MethodDelete && path.IsCollection():
		// Objects are deleted one by one, and the first failure is the reply.
		return resp.StatusCode >= 500 || resp.StatusCode == http.StatusGone || namesObject(refusal) ||
			refusedBeforeStorage.MatchString(refusal.ErrStatus.Message)
	}
	return resp.StatusCode >= 500 && !refusedBeforeStorage.MatchString(refusal.ErrStatus.Message)
}

func (c *Client) addressed(req *http.Request) apipath.Path {
	return apipath.Parse(strings.TrimPrefix(req.URL.EscapedPath(), c.prefix))
}

// isDryRun looks where the server does: a DELETE that has a body takes its
// options from there alone.
func isDryRun(req *http.Request) bool {
	if req.Method != http.MethodDelete || req.GetBody == nil {
		return req.URL.Query().Has("dryRun")
	}
	body, _ := req.GetBody() // Do's bodies are in memory
	options, _ := io.ReadAll(body)
	return bytes.Contains(options, []byte(`"dryRun":["All"]`))
}

// filterFailure starts the plain text with which the server's filters, such as
// the authorizer, fail. All of them come before the resource's handler.
const filterFailure = `Internal Server Error: "`

// stoppedAtTheDoor recognises a 5xx for a request that reached no handler.
func stoppedAtTheDoor(resp *http.Response, refusal *apierrors.StatusError) bool {
	message := refusal.ErrStatus.Message
	switch resp.StatusCode {
	case http.StatusNotImplemented:
		return true
	case http.StatusInternalServerError:
		return strings.HasPrefix(message, describeReply(resp, filterFailure))
	case http.StatusServiceUnavailable:
		// A server that is starting or shutting down says when to come back.
		_, told := retryAfter(resp)
		aggregatedServerIsDown := message == describeReply(resp, "service unavailable") && passedAuthentication(resp)
		return told || aggregatedServerIsDown || strings.HasPrefix(message, "wait for storage version registration")
	}
	return false
}

// passedAuthentication goes by a header that the API server adds after that step.
func passedAuthentication(resp *http.Response) bool {
	return resp.Header.Get("X-Kubernetes-Pf-Flowschema-Uid") != ""
}

// refusedBeforeStorage matches the failures that have a code of 5xx, or may have,
// although they come before anything is stored. Only their text tells them apart.
//
// A conversion webhook is not among them, since it also converts the reply. Nor is
// a full etcd, which may apply the write that it reports as exceeding its quota.
var refusedBeforeStorage = regexp.MustCompile(`^(?:Internal error occurred: )?(?:` + strings.Join([]string{
	// Admission.
	`failed calling (?:admission )?webhook "`,
	`admission webhook "`,
	`ValidatingAdmissionWebhook/`,
	`(?:jsonpatch )?(?:add|remove|replace|move|copy) operation does not apply`, // a webhook's patch
	`resource quota evaluat`,
	`Resource kind \S+ not found\. There can be a delay`, // a mutating policy

	// Apply.
	`failed to create (?:typed (?:patch|live) object|manager for existing fields)`,
	`failed to (?:merge config|prune fields|decode managed fields|convert (?:new|live) object)`,

	// The resource's own checks.
	`failed to allocate an? (?:serviceIP|nodePort|HealthCheck NodePort)`,
	`This pod has more than one PodDisruptionBudget`,
	`(?:Timeout: )?couldn't update PodDisruptionBudget`,
	`the spec replicas field "`,

	// The limits of etcd.
	`etcdserver: (?:request is too large|too many requests)`,
	`rpc error: code = ResourceExhausted desc = (?:trying to send|grpc: received) message larger than max`,
}, "|") + `)`)
