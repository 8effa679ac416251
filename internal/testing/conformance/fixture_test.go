package conformance

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	_ "embed"
	"encoding/json"
	"encoding/pem"
	"os"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kubeskiff/skiff/clientset/typed"
)

//go:embed testdata/fixtures.yaml
var fixturesYAML string

// Every fixture has this label, and this name unless its kind needs another.
const (
	sampleName     = "sample"
	sampleSelector = "conformance=yes"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// variables holds the fixtures' certificates, as JSON.
var variables = sync.OnceValue(func() map[string]string {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	request := must(x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key))
	authority := &x509.Certificate{IsCA: true, BasicConstraintsValid: true, NotAfter: time.Now().Add(time.Hour)}
	certificate := must(x509.CreateCertificate(rand.Reader, authority, authority, key.Public(), key))
	return map[string]string{
		"REQUEST_DER": string(must(json.Marshal(request))),
		"REQUEST_PEM": string(must(json.Marshal(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: request})))),
		"CERTIFICATE": string(must(json.Marshal(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))))),
	}
})

// fixtures maps the keys of testdata/fixtures.yaml to JSON.
type fixtures map[string]json.RawMessage

func fixturesIn(namespace string) fixtures {
	var f fixtures
	text := os.Expand(fixturesYAML, func(name string) string { return cmp.Or(variables()[name], namespace) })
	if err := yaml.Unmarshal([]byte(text), &f); err != nil {
		panic(err)
	}
	return f
}

// object returns a kind's fixture as a goType, which must have all its fields.
// Like an object that a program builds, it does not state its kind.
func (f fixtures) object(t *testing.T, kind schema.GroupVersionKind, goType reflect.Type) typed.Object {
	data, ok := f[kind.GroupVersion().String()+" "+kind.Kind]
	if !ok {
		data, ok = f[kind.Kind]
	}
	require.True(t, ok, "testdata/fixtures.yaml has no %s", kind)
	obj := reflect.New(goType.Elem()).Interface().(typed.Object)
	overlay(t, obj, data)
	obj.SetName(cmp.Or(obj.GetName(), sampleName))
	obj.SetLabels(map[string]string{"conformance": "yes"})
	return obj
}

// overlay sets the fields that data has.
func overlay(t *testing.T, obj typed.Object, data []byte) {
	var into any = obj
	if u, ok := obj.(interface {
		UnstructuredContent() map[string]any
		SetUnstructuredContent(map[string]any)
	}); ok {
		content := u.UnstructuredContent()
		u.SetUnstructuredContent(content)
		into = &content
	}
	require.NoError(t, yaml.UnmarshalStrict(data, into))
}

// tree returns a value's JSON form, as encoding/json has it.
func tree(value any) (form any) {
	if err := json.Unmarshal(must(json.Marshal(value)), &form); err != nil {
		panic(err)
	}
	return form
}

// requireContains checks that got has every value that is set in want. It may
// have more, since a server adds defaults.
func requireContains(t *testing.T, got, want any) {
	t.Helper()
	require.True(t, contains(tree(got), tree(want)), "want at least %s\ngot %s", must(json.Marshal(want)), must(json.Marshal(got)))
}

func contains(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		got, _ := got.(map[string]any)
		for name, value := range want {
			if !contains(got[name], value) {
				return false
			}
		}
		return true
	case []any:
		got, _ := got.([]any)
		if len(got) != len(want) {
			return false
		}
		for i, value := range want {
			if !contains(got[i], value) {
				return false
			}
		}
		return true
	}
	return want == nil || want == "" || want == 0.0 || want == got
}
