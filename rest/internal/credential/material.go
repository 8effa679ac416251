package credential

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/kubeskiff/skiff/internal/codec/textfile"
)

// Material is text given directly or, failing that, by the name of a file.
type Material struct {
	Data []byte
	File string
}

func (m Material) given() bool { return len(m.Data) > 0 || m.File != "" }

func (m Material) read() ([]byte, error) {
	if len(m.Data) > 0 || m.File == "" {
		return textfile.Decode(m.Data)
	}
	data, err := os.ReadFile(m.File)
	if err != nil {
		return nil, err
	}
	return textfile.Decode(data)
}

// String says where the text is, never what it is.
func (m Material) String() string {
	if len(m.Data) == 0 && m.File != "" {
		return m.File
	}
	return "inline data"
}

// Set is the credentials of one moment. It never changes.
type Set struct {
	// Authorization is the value of that header, or nil.
	Authorization []string
	// TLS stays the same pointer for as long as its content is the same.
	TLS *TLS
}

// Equal reports whether a server would see the two sets as the same.
func (s *Set) Equal(other *Set) bool {
	return s.TLS == other.TLS && strings.Join(s.Authorization, "") == strings.Join(other.Authorization, "")
}

// TLS is the part of a Set that belongs to a connection.
type TLS struct {
	// Roots is nil for the system's authorities.
	Roots *x509.CertPool
	// Certificate is empty if the client has none.
	Certificate tls.Certificate

	caPEM, certPEM []byte
}

// The setters below work on a copy that is not published yet, and leave it
// alone when they fail.

func (s *Set) setToken(token Material) error {
	data, err := token.read()
	if err != nil {
		return fmt.Errorf("read the token: %w", err)
	}
	value := string(bytes.TrimSpace(data))
	if value == "" {
		return fmt.Errorf("the token in %s is empty", token)
	}
	if !httpguts.ValidHeaderFieldValue(value) {
		return fmt.Errorf("the token in %s has a line break or control character inside it", token)
	}
	s.Authorization = []string{"Bearer " + value}
	return nil
}

func (s *Set) setRoots(ca Material) error {
	pem, err := ca.read()
	if err != nil {
		return fmt.Errorf("read the certificate authority: %w", err)
	}
	if s.TLS.Roots != nil && bytes.Equal(pem, s.TLS.caPEM) {
		return nil
	}
	next := *s.TLS
	next.Roots, next.caPEM = x509.NewCertPool(), pem
	if !next.Roots.AppendCertsFromPEM(pem) {
		return fmt.Errorf("the certificate authority in %s holds no PEM certificate", ca)
	}
	s.TLS = &next
	return nil
}

func (s *Set) setCertificate(cert, key Material) error {
	certPEM, certErr := cert.read()
	keyPEM, keyErr := key.read()
	if err := errors.Join(certErr, keyErr); err != nil {
		return fmt.Errorf("read the client certificate and key: %w", err)
	}
	if len(certPEM) > 0 && bytes.Equal(certPEM, s.TLS.certPEM) {
		return nil
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return fmt.Errorf("load the client certificate in %s with the key in %s: %w", cert, key, err)
	}
	next := *s.TLS
	next.Certificate, next.certPEM = pair, certPEM
	s.TLS = &next
	return nil
}

func (s *Set) dropCertificate() {
	if s.TLS.certPEM != nil {
		s.TLS = &TLS{Roots: s.TLS.Roots, caPEM: s.TLS.caPEM}
	}
}
