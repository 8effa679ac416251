package dynamic_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/dynamic"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// intercepted returns a client of the shared server whose requests go through intercept.
func intercepted(t *testing.T, intercept func(*http.Request, http.RoundTripper) (*http.Response, error)) *dynamic.Client {
	cfg := clustertest.Config(t)
	cfg.WrapTransport = func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) { return intercept(r, next) })
	}
	return dynamic.New(clustertest.ClientFor(t, cfg))
}

func refusal(code int, reason, message string) *http.Response {
	status := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d, "reason": %q, "message": %q}`, code, reason, message)
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(status))}
}

func TestRefusalsByABusyQuotaAreWaitedOut(t *testing.T) {
	var writes atomic.Int32
	dyn := intercepted(t, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method == http.MethodPatch {
			switch writes.Add(1) {
			case 1:
				return refusal(http.StatusForbidden, "Forbidden", "status unknown for quota: limits, resources: configmaps"), nil
			case 2:
				return refusal(http.StatusConflict, "Conflict", `Operation cannot be fulfilled on resourcequotas "limits"`), nil
			}
		}
		return next.RoundTrip(r)
	})
	ns := clustertest.Namespace(t)
	require.Equal(t, "created created", outcomes(mustApply(t, dyn, ns, settings+deployment, asTester)))

	before := writes.Load()
	_, err := dyn.Apply(t.Context(), manifests(t, ns, strings.Replace(settings, "fast", "slow", 1)), dynamic.ApplyOptions{FieldManager: "other"})
	require.ErrorContains(t, err, "conflict")
	require.Equal(t, before+1, writes.Load(), "a conflict between managers does not pass")
}

func TestACRDWithAPlaceholderCAHoldsUpOnlyItsOwnObjects(t *testing.T) {
	dyn, ns := dynamic.New(clustertest.Client(t)), clustertest.Namespace(t)
	crd := gadgetCRD + `
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {caBundle: Cg==, url: "https://127.0.0.1:1/convert"}}`
	first := mustApply(t, dyn, ns, crd+settings, asTester)
	require.Equal(t, "created created", outcomes(first))
	require.Contains(t, firstState(t, dyn, first[0], dynamic.WaitOptions{}).Detail, "CABundle is invalid")

	// The test plays the injector, which starts with the Deployment.
	opts := dynamic.ApplyOptions{FieldManager: "tester", Progress: func(r dynamic.Result) {
		if r.Resource.Kind == "Deployment" {
			patch := fmt.Sprintf(`{"spec": {"conversion": {"webhook": {"clientConfig": {"caBundle": %q}}}}}`, base64.StdEncoding.EncodeToString(clustertest.Config(t).CAData))
			_, err := dyn.Resource(first[0].Resource).Patch(t.Context(), first[0].Live.GetName(), types.MergePatchType, []byte(patch), rest.PatchOptions{})
			assert.NoError(t, err)
		}
	}}
	require.Equal(t, "created unchanged created", outcomes(mustApply(t, dyn, ns, gadget+crd+deployment, opts)))
}
