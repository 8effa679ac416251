package webhook

import (
	"context"
	"slices"
	"strings"
	"sync"
	"unicode"

	admissionv1 "k8s.io/api/admission/v1"
)

// A call is what the context of an admission hook carries.
type call struct {
	request *admissionv1.AdmissionRequest

	mu       sync.Mutex // guards warnings, since a hook can outlive its reply
	warnings []string
}

type callKey struct{}

// Request returns the request that an admission hook is called for, with its
// UserInfo, Operation and SubResource. It must not be changed. Outside a hook,
// as when a test calls the function itself, it is empty.
func Request(ctx context.Context) *admissionv1.AdmissionRequest {
	if c, ok := ctx.Value(callKey{}).(*call); ok {
		return c.request
	}
	return &admissionv1.AdmissionRequest{}
}

// DryRun reports whether the request will store nothing. The hook must then
// have no effect elsewhere either.
func DryRun(ctx context.Context) bool {
	dryRun := Request(ctx).DryRun
	return dryRun != nil && *dryRun
}

// Warn sends a warning to the client, whether or not its request is admitted.
// Outside an admission hook it does nothing.
func Warn(ctx context.Context, text string) {
	if c, ok := ctx.Value(callKey{}).(*call); ok {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.warnings = append(c.warnings, oneLine(text))
	}
}

// oneLine puts a space in place of control characters. A warning travels in an HTTP
// header, and the API server drops one that has any.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}

func (c *call) warned() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.warnings)
}
