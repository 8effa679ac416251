package kubeconfig

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	goyaml "go.yaml.in/yaml/v2"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/kubeskiff/skiff/internal/codec/textfile"
)

// maxBytes limits a file, before and after its aliases are expanded. It
// leaves room for thousands of clusters with their certificates.
const maxBytes = 32 << 20

var errTooLarge = fmt.Errorf("it is larger than %d MiB", maxBytes>>20)

// document is the layout on disk.
type document struct {
	APIVersion     string `json:"apiVersion"`
	Kind           string `json:"kind"`
	CurrentContext string `json:"current-context"`
	Clusters       []struct {
		Name    string  `json:"name"`
		Cluster Cluster `json:"cluster"`
	} `json:"clusters"`
	Users []struct {
		Name string `json:"name"`
		User User   `json:"user"`
	} `json:"users"`
	Contexts []struct {
		Name    string  `json:"name"`
		Context Context `json:"context"`
	} `json:"contexts"`
}

// Parse reads one kubeconfig. It leaves relative paths as they are.
func Parse(data []byte) (*Config, error) {
	text, warnings, err := toJSON(data)
	if err != nil {
		return nil, err
	}
	var doc document
	if err := kjson.Unmarshal(text, &doc); err != nil {
		return nil, typeError(err)
	}
	if cmp.Or(doc.Kind, "Config") != "Config" || cmp.Or(doc.APIVersion, "v1") != "v1" {
		return nil, errors.New("it is not a kubeconfig: kind must be Config and apiVersion v1")
	}

	c := newConfig()
	c.CurrentContext, c.Warnings = doc.CurrentContext, warnings
	for _, e := range doc.Clusters {
		err = cmp.Or(err, define(c.Clusters, "cluster", e.Name, e.Cluster))
	}
	for _, e := range doc.Users {
		err = cmp.Or(err, define(c.Users, "user", e.Name, e.User))
	}
	for _, e := range doc.Contexts {
		err = cmp.Or(err, define(c.Contexts, "context", e.Name, e.Context))
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

func newConfig() *Config {
	return &Config{Clusters: map[string]Cluster{}, Users: map[string]User{}, Contexts: map[string]Context{}}
}

func define[T any](entries map[string]T, kind, name string, entry T) error {
	if _, taken := entries[name]; taken {
		return fmt.Errorf("duplicate %s name %q; remove or rename one", kind, name)
	}
	entries[name] = entry
	return nil
}

// toJSON converts with kubectl's own library, so that every scalar means the
// same in both. A strict pass before it finds repeated keys.
func toJSON(data []byte) (text []byte, warnings []string, err error) {
	if len(data) > maxBytes {
		return nil, nil, errTooLarge
	}
	data, err = textfile.Decode(data)
	if err != nil {
		return nil, nil, err
	}
	var tree any
	err = goyaml.UnmarshalStrict(data, &tree)
	if repeats, ok := errors.AsType[*goyaml.TypeError](err); ok {
		for _, repeat := range repeats.Errors {
			warnings = append(warnings, repeat+"; the last value counts")
		}
		tree = nil
		err = goyaml.Unmarshal(data, &tree)
	}
	if err != nil {
		return nil, nil, syntaxError(err)
	}
	if expandedSize(tree) > maxBytes {
		return nil, nil, errTooLarge
	}
	text, err = yaml.YAMLToJSON(data)
	if err != nil {
		return nil, nil, syntaxError(err)
	}
	return text, warnings, nil
}

// expandedSize counts the text in a tree, each alias as often as it is used.
func expandedSize(node any) (size int64) {
	switch node := node.(type) {
	case string:
		size = int64(len(node))
	case []any:
		for _, item := range node {
			size += expandedSize(item)
		}
	case map[any]any:
		for key, value := range node {
			size += expandedSize(key) + expandedSize(value)
		}
	}
	return size
}

// The parser's messages that have a line number are fixed phrases. The others
// may quote the input, from their first punctuation mark on.
var fixedPhrase = regexp.MustCompile(`^line \d+: .*|^[\w !-]*`)

func syntaxError(err error) error {
	phrase := fixedPhrase.FindString(strings.TrimPrefix(err.Error(), "yaml: "))
	if strings.HasSuffix(phrase, "cannot start any token") {
		phrase += ", such as a tab for indentation or an unquoted @ or `"
	}
	return fmt.Errorf("invalid YAML: %s", strings.TrimSpace(phrase))
}

// typeError speaks of the file's fields instead of Go's types.
func typeError(err error) error {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	want := "a mapping"
	switch kind := mismatch.Type.Kind(); {
	case mismatch.Type == reflect.TypeFor[Base64]():
		return fmt.Errorf("%s is not valid base64; `kubectl config view` prints it only with --raw", mismatch.Field)
	case kind == reflect.String:
		want = "a string (put it in quotes)"
	case kind == reflect.Bool:
		want = "true or false"
	case kind == reflect.Slice:
		want = "a list"
	}
	return fmt.Errorf("%s must be %s; found %s", cmp.Or(mismatch.Field, "the top level"), want, mismatch.Value)
}
