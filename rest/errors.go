package rest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"time"
	"unicode"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/apipath"
	"github.com/kubeskiff/skiff/internal/transport/failure"
)

// Errors to test for with [errors.Is].
var (
	// ErrClosed ends the calls and streams of a client that has been closed.
	ErrClosed = failure.ErrClosed
	// ErrOutcomeUnknown marks a failed write that the server may have carried
	// out all the same, in whole or in part. The client never repeats such a write.
	ErrOutcomeUnknown = errors.New("the outcome is unknown")
	// ErrTooLarge marks a reply, list item or watch event that is longer than
	// [Config.MaxObjectBytes].
	ErrTooLarge = codec.ErrTooLarge
	// ErrNotServed marks a 404 for a whole resource, as opposed to one object.
	// A request's error then also satisfies apierrors.IsNotFound and, unless it
	// is plainly a gateway's, meta.IsNoMatchError.
	ErrNotServed = errors.New("the server does not serve this resource")
)

// timeoutError is a time limit of the client's. It counts as a context's deadline.
type timeoutError struct {
	limit time.Duration
	what  string
}

func (e timeoutError) Error() string { return fmt.Sprintf("timed out: %s %v", e.what, e.limit) }
func (e timeoutError) Unwrap() error { return context.DeadlineExceeded }

// connectionError describes an attempt that got no reply.
func connectionError(host string, err error) error {
	var advice string
	switch {
	case isUntrusted(err) && isFromProxy(err):
		advice = "; the proxy's certificate must be one that the system or the cluster's certificate-authority vouches for"
	case isUntrusted(err):
		advice = "; check the cluster's certificate-authority and tls-server-name"
	case isCertificateRefused(err):
		advice = "; the server refused the client certificate"
	case isNotTLS(err):
		advice = "; the server does not speak TLS on this port; for plain HTTP, start Host with http://"
	}
	return fmt.Errorf("no reply from %s: %w%s", host, err, advice)
}

// replyError turns a refusal into an error that is or wraps an *apierrors.StatusError.
func replyError(req *http.Request, resp *http.Response, data []byte) error {
	confidential := carriesSecrets(req.URL.Path)
	authorization := resp.Request.Header.Get("Authorization")
	status, isStatus := decodeStatus(resp, data)
	if !isStatus {
		// Gateways written in Go have the same text for a 404 as the server's router.
		fromRouter := resp.StatusCode == http.StatusNotFound && isUnknownGroup(data) && fromAPIServer(resp)
		status = apierrors.NewGenericServerResponse(resp.StatusCode, req.Method, schema.GroupResource{}, "", "", 0, !fromRouter).ErrStatus
		// A proxy's page may quote the request.
		if confidential && len(data) > 0 && req.ContentLength > 0 && !bytes.HasPrefix(data, []byte(filterFailure)) {
			data = []byte(redacted)
		}
		status.Message = describeReply(resp, scrubToken(string(data), authorization))
	}
	status.Code = cmp.Or(status.Code, int32(resp.StatusCode))
	status.Message = scrubToken(cmp.Or(status.Message, describeReply(resp, "")), authorization)
	if confidential {
		scrubStatus(&status)
	}
	if pause, told := retryAfter(resp); told {
		status.Details = cmp.Or(status.Details, &metav1.StatusDetails{})
		status.Details.RetryAfterSeconds = cmp.Or(status.Details.RetryAfterSeconds, int32(pause/time.Second))
	}

	err := &apierrors.StatusError{ErrStatus: status}
	switch {
	case resp.StatusCode == http.StatusUnauthorized:
		return failure.WithStatus(fmt.Errorf("%w; the credentials are missing, expired or for another cluster", err))
	case resp.StatusCode != http.StatusNotFound:
		return err
	case !isStatus && !isUnknownGroup(data):
		return failure.WithStatus(fmt.Errorf("%w (%w)", ErrNotServed, err))
	case !isStatus, !namesObject(err) && strings.HasPrefix(status.Message, unknownResource):
		return failure.WithStatus(notServed(req.URL.Path, err))
	}
	return err
}

// The two ways in which the server's router answers 404.
const (
	unknownGroup    = "404 page not found"
	unknownResource = "the server could not find the requested resource"
)

func isUnknownGroup(data []byte) bool { return string(bytes.TrimSpace(data)) == unknownGroup }

func fromAPIServer(resp *http.Response) bool {
	return resp.Header.Get("Audit-Id") != "" || passedAuthentication(resp)
}

func notServed(path string, refusal error) error {
	var advice string
	var addressed apipath.Path
	if start := strings.Index(path, "/apis/"); start >= 0 {
		advice, addressed = "; is its CRD installed?", apipath.Parse(path[start:])
	}
	return failure.Also(fmt.Errorf("%w%s (%w)", ErrNotServed, advice, refusal),
		&meta.NoResourceMatchError{PartialResource: schema.GroupVersionResource{Group: addressed.Group, Resource: addressed.Resource}})
}

func namesObject(refusal *apierrors.StatusError) bool {
	return refusal.ErrStatus.Details != nil && refusal.ErrStatus.Details.Name != ""
}

// decodeStatus goes by the body where it can, since a proxy may relabel it.
func decodeStatus(resp *http.Response, data []byte) (metav1.Status, bool) {
	media := ContentTypeJSON
	if bytes.HasPrefix(data, []byte(protobufPrefix)) {
		media = ContentTypeProtobuf
	} else if strings.HasPrefix(resp.Header.Get("Content-Type"), ContentTypeYAML) {
		media = ContentTypeYAML
	}
	wire, kind, err := codec.Unwrap(media, data)
	if err != nil || wire.Protobuf && kind != "Status" {
		return metav1.Status{}, false
	}
	status, err := wire.Status()
	if wire.Protobuf {
		status.Kind, status.APIVersion = kind, "v1"
	}
	return status, err == nil && (status.Kind == "Status" || status.Status == metav1.StatusFailure)
}

const protobufPrefix = "k8s\x00"

var htmlTitle = regexp.MustCompile(`(?is)<(?:title|h1)[^>]*>([^<]*)`)

// describeReply sums up a refusal that is not a Status.
func describeReply(resp *http.Response, text string) string {
	message := strings.TrimSpace(fmt.Sprintf("the server answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode)))
	switch location := resp.Header.Get("Location"); {
	case resp.StatusCode/100 == 3 && location != "":
		return fmt.Sprintf("%s to %s; redirects are followed only for reads, within the server, up to %d times", message, redactURL(location), maxRedirects)
	case isHTML(resp, text):
		message += " with an HTML page, probably from a proxy"
		title := htmlTitle.FindStringSubmatch(text)
		text = ""
		if title != nil {
			text = html.UnescapeString(title[1])
		}
	case strings.HasPrefix(text, protobufPrefix):
		text = "protobuf that is not a valid Status"
	}
	if start := excerpt(text); start != "" {
		message += ": " + start
	}
	return message
}

func isHTML(resp *http.Response, text string) bool {
	return strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html") || strings.HasPrefix(strings.TrimSpace(text), "<")
}

// excerpt returns the start of a text as one printable line.
func excerpt(text string) string {
	const limit = 512
	if len(text) > limit {
		text = text[:limit] + "..."
	}
	words := strings.FieldsFunc(strings.ToValidUTF8(text, " "), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return strings.Join(words, " ")
}
