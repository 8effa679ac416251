package webhook

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	corev1 "k8s.io/api/core/v1"
)

// certDir serves the certificate in a folder. It reads the files for each
// handshake, which costs far less than the handshake and can miss no change.
// While they are missing or do not match, it keeps the last good pair.
type certDir struct {
	path string
	log  *slog.Logger

	mu              sync.Mutex // guards the fields below
	certPEM, keyPEM []byte
	current         *tls.Certificate
	failing         bool // has been logged
}

func loadCertDir(path string, log *slog.Logger) (getCertificate, error) {
	d := &certDir{path: path, log: log}
	if err := d.reload(); err != nil {
		return nil, fmt.Errorf("load the certificate in %s: %w; mount one there, or set CertDir or SelfSigned", path, err)
	}
	return d.certificate, nil
}

func (d *certDir) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := d.reload()
	if err != nil && !d.failing {
		d.log.Warn("webhooks keep their last certificate", "folder", d.path, "error", err)
	}
	d.failing = err != nil
	return d.current, nil
}

func (d *certDir) reload() error {
	certPEM, certErr := os.ReadFile(filepath.Join(d.path, corev1.TLSCertKey))
	keyPEM, keyErr := os.ReadFile(filepath.Join(d.path, corev1.TLSPrivateKeyKey))
	if err := errors.Join(certErr, keyErr); err != nil {
		return err
	}
	if d.current != nil && bytes.Equal(certPEM, d.certPEM) && bytes.Equal(keyPEM, d.keyPEM) {
		return nil
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return err
	}
	d.certPEM, d.keyPEM, d.current = certPEM, keyPEM, &pair
	return nil
}
