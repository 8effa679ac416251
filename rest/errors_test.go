package rest_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func statusOf(t require.TestingT, err error) metav1.Status {
	var status *apierrors.StatusError
	require.ErrorAs(t, err, &status)
	return status.ErrStatus
}

func TestAMissingObjectIsToldFromAMissingResource(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, config *rest.Config) {
		client := clustertest.ClientFor(t, config)
		for _, encoding := range []string{rest.ContentTypeJSON, rest.ContentTypeYAML, rest.ContentTypeProtobuf} {
			accept := http.Header{"Accept": {encoding}}
			err := failure(t, client, rest.Request{Path: "/api/v1/namespaces/default/pods/absent", Header: accept})
			require.EqualError(t, err, `pods "absent" not found`, encoding)
			require.Equal(t, metav1.StatusReasonNotFound, statusOf(t, err).Reason)

			for _, path := range []string{"/apis/example.com/v1/widgets", "/apis/apps/v1/namespaces/default/widgets/a", "/apis/apps/v9/deployments"} {
				err := failure(t, client, rest.Request{Path: path, Header: accept})
				require.ErrorIs(t, err, rest.ErrNotServed, encoding)
				require.ErrorContains(t, err, "is its CRD installed?")
				require.True(t, apierrors.IsNotFound(err))
				require.False(t, apierrors.IsUnexpectedServerError(err), "it is the server's own word")
			}
		}
	})
}

func TestRepliesThatAreNotAStatusAreSummedUp(t *testing.T) {
	for _, c := range []struct {
		code       int
		body, want string
		reason     metav1.StatusReason
	}{
		{502, "<html><head><title>nginx &amp; co</title></head><body>" + strings.Repeat("<p>x", 999),
			"the server answered 502 Bad Gateway with an HTML page, probably from a proxy: nginx & co", metav1.StatusReasonInternalError},
		{503, "no healthy\r\nupstream\x1b\n", "the server answered 503 Service Unavailable: no healthy upstream", metav1.StatusReasonServiceUnavailable},
		{403, `{"error":"denied"}`, `the server answered 403 Forbidden: {"error":"denied"}`, metav1.StatusReasonForbidden},
		{400, "k8s\x00\xff\xff", "the server answered 400 Bad Request: protobuf that is not a valid Status", metav1.StatusReasonBadRequest},
		{401, "", "the server answered 401 Unauthorized; the credentials are missing, expired or for another cluster", metav1.StatusReasonUnauthorized},
	} {
		err := failure(t, scripted(t, rest.Config{}, func(*http.Request) (*http.Response, error) { return reply(c.code, c.body) }), get)
		require.EqualError(t, err, c.want)
		require.Equal(t, c.reason, apierrors.ReasonForError(err))
	}
}

func TestRetryAfterReachesTheCaller(t *testing.T) {
	client := scripted(t, rest.Config{MaxRetries: -1}, func(*http.Request) (*http.Response, error) { return reply(429, "", "Retry-After", "7") })
	seconds, _ := apierrors.SuggestsClientDelay(failure(t, client, get))
	require.Equal(t, 7, seconds)
}

func TestAnyRefusalIsAShortErrorWithItsCode(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		code := rapid.IntRange(300, 599).Draw(rt, "code")
		start := rapid.SampledFrom([]string{"", "k8s\x00", "<h1>", `{"kind":"Status",`, strings.Repeat("é", 9999)}).Draw(rt, "start")
		body := start + string(rapid.SliceOf(rapid.Byte()).Draw(rt, "body"))
		client := scripted(t, rest.Config{MaxRetries: -1}, func(*http.Request) (*http.Response, error) { return reply(code, body) })
		_, err := client.Do(t.Context(), get)
		require.EqualValues(rt, code, statusOf(rt, err).Code)
		require.Less(rt, len(err.Error()), 1000)
		require.Equal(rt, code == 404, errors.Is(err, rest.ErrNotServed))
	})
}

func TestAnUntrustedServerGetsAdviceAndNoRequest(t *testing.T) {
	config := serve(t, issue(t, "ca", nil), func(http.ResponseWriter, *http.Request) { t.Error("the request was sent") })
	config.CAData = []byte(issue(t, "other", nil).cert)
	err := failure(t, clustertest.ClientFor(t, config), create)
	require.ErrorContains(t, err, "check the cluster's certificate-authority")
	require.NotErrorIs(t, err, rest.ErrOutcomeUnknown)
}
