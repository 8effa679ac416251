package selfsigned

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The stored format, which docs/webhooks.md describes. Every later release must read it.
const (
	formatAnnotation = "kubeskiff.github.io/certificate-format"
	format           = "1"

	nextCertKey = "next.crt"
	nextKeyKey  = "next.key"
	trustedKey  = "ca.crt"
)

var errNotOurs = errors.New("it holds something else; delete it, or name another in SelfSigned.Secret")

// state is what the Secret holds.
type state struct {
	current *pair  // is served
	next    *pair  // waits until every caller trusts it; nil between renewals
	trusted bundle // both of those, and earlier ones that a slow replica may still serve
}

// readState leaves out a pair that is damaged, so that it is replaced.
func readState(secret *corev1.Secret) (state, error) {
	switch stated := secret.Annotations[formatAnnotation]; {
	case stated == "":
		for _, value := range secret.Data {
			if len(value) > 0 {
				return state{}, errNotOurs
			}
		}
	case stated != format:
		return state{}, fmt.Errorf("its format is %q, which this release does not know: %w", stated, errNotOurs)
	}
	s := state{trusted: parseBundle(secret.Data[trustedKey])}
	s.current, _ = parsePair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	s.next, _ = parsePair(secret.Data[nextCertKey], secret.Data[nextKeyKey])
	return s, nil
}

// writeTo leaves alone the keys that it does not know.
func (s state) writeTo(secret *corev1.Secret) {
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, formatAnnotation, format)
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	data := secret.Data
	data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey], data[trustedKey] = s.current.certPEM, s.current.keyPEM, s.trusted.encode()
	delete(data, nextCertKey)
	delete(data, nextKeyKey)
	if s.next != nil {
		data[nextCertKey], data[nextKeyKey] = s.next.certPEM, s.next.keyPEM
	}
}

// trust adds the pairs to the bundle. Expired certificates go only then, since
// each change to a CRD's caBundle makes the API server restart its watches.
func (s *state) trust() {
	for _, p := range []*pair{s.current, s.next} {
		if p != nil && !s.trusted.has(p.Leaf) {
			s.trusted = append(s.trusted.unexpired(), p.Leaf)
		}
	}
}
