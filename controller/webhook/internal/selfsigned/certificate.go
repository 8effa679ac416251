package selfsigned

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"slices"
	"time"
)

// commonName tells these certificates from others in a caBundle. It is stored, so it never changes.
const commonName = "skiff-webhook"

// A pair is a certificate with its key. The certificate signs itself and is
// trusted directly, so there is no authority whose key would need keeping.
type pair struct {
	tls.Certificate
	certPEM, keyPEM []byte
}

func newPair(hosts []string, lifetime time.Duration) (*pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: commonName},
		NotBefore:             time.Now().Add(-time.Hour), // for an API server whose clock is behind
		NotAfter:              time.Now().Add(lifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	for _, host := range slices.Compact(slices.Sorted(slices.Values(hosts))) {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	return parsePair(encodePEM("CERTIFICATE", certDER), encodePEM("PRIVATE KEY", keyDER))
}

func parsePair(certPEM, keyPEM []byte) (*pair, error) {
	certificate, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return nil, err
	}
	certificate.Leaf, err = x509.ParseCertificate(certificate.Certificate[0]) // a GODEBUG setting leaves it out
	return &pair{certificate, certPEM, keyPEM}, err
}

// serves reports whether p is valid for all the hosts, for some time more. A nil pair is not.
func (p *pair) serves(hosts []string, atLeast time.Duration) bool {
	return p != nil && time.Until(p.Leaf.NotAfter) > atLeast &&
		!slices.ContainsFunc(hosts, func(host string) bool { return p.Leaf.VerifyHostname(host) != nil })
}

func (p *pair) hosts() []string {
	if p == nil {
		return nil
	}
	hosts := slices.Clone(p.Leaf.DNSNames)
	for _, ip := range p.Leaf.IPAddresses {
		hosts = append(hosts, ip.String())
	}
	return hosts
}

func encodePEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// A bundle is the certificates that a caller trusts.
type bundle []*x509.Certificate

// parseBundle skips what is not a certificate, such as a manifest's placeholder.
func parseBundle(data []byte) (b bundle) {
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			b = append(b, certificate)
		}
	}
	return b
}

func (b bundle) encode() (data []byte) {
	for _, certificate := range b {
		data = append(data, encodePEM("CERTIFICATE", certificate.Raw)...)
	}
	return data
}

func (b bundle) has(certificate *x509.Certificate) bool {
	return slices.ContainsFunc(b, certificate.Equal)
}

func (b bundle) includes(other bundle) bool {
	return !slices.ContainsFunc(other, func(c *x509.Certificate) bool { return !b.has(c) })
}

func (b bundle) unexpired() bundle {
	return slices.DeleteFunc(slices.Clone(b), func(c *x509.Certificate) bool { return time.Now().After(c.NotAfter) })
}

// foreign returns what someone else put there, which older pods may still rely on.
func (b bundle) foreign() bundle {
	return slices.DeleteFunc(b.unexpired(), func(c *x509.Certificate) bool { return c.Subject.CommonName == commonName })
}
