package fake

import (
	"errors"
	"fmt"
	"io"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kubeskiff/skiff/clientset/fake/internal/registry"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/codec/documents"
)

// Add stores copies of objects as they are, status included, in place of any
// with the same names. Watchers see them; [Server.Requests] does not.
//
// Each gets a new resourceVersion and, where it has none, a UID, a creation
// time, a generation and the namespace "default". Its kind may be left to its
// Go type. Add stops at the first object that it cannot store.
func (s *Server) Add(objects ...typed.Object) error {
	seeds := make([]registry.Seed, len(objects))
	for i, obj := range objects {
		var err error
		seeds[i], err = s.seedOf(obj)
		if err != nil {
			return fmt.Errorf("add a %T: %w", obj, err)
		}
	}
	return s.registry.Seed(seeds)
}

func (s *Server) seedOf(obj typed.Object) (registry.Seed, error) {
	if value := reflect.ValueOf(obj); !value.IsValid() || value.Kind() == reflect.Pointer && value.IsNil() {
		return registry.Seed{}, errors.New("it is nil")
	}
	gvk := obj.GetObjectKind().GroupVersionKind()
	if gvk.Kind == "" || gvk.Version == "" {
		candidates := s.registry.Kinds().ByType(obj)
		if len(candidates) != 1 {
			return registry.Seed{}, errors.New("its Go type does not tell its kind; set its apiVersion and kind, and give NewServer its typed.Resource")
		}
		gvk = candidates[0].GroupVersionKind
	}
	data, err := json.Marshal(obj)
	if err != nil {
		return registry.Seed{}, err
	}
	var content unstructured.Unstructured
	if err := json.Unmarshal(data, &content.Object); err != nil {
		return registry.Seed{}, err
	}
	content.SetGroupVersionKind(gvk)
	data, err = content.MarshalJSON()
	return registry.Seed{Kind: gvk, JSON: data, Source: fmt.Sprintf("%s %q", gvk.Kind, obj.GetName())}, err
}

// AddYAML is [Server.Add] for a manifest: YAML or JSON, with any number of
// documents. A field that its kind lacks is an error.
func (s *Server) AddYAML(manifest io.Reader) error {
	docs, err := documents.Read(manifest, "manifest")
	if err != nil {
		return err
	}
	seeds := make([]registry.Seed, len(docs))
	for i, doc := range docs {
		var head metav1.TypeMeta
		if err := json.Unmarshal(doc.JSON, &head); err != nil {
			return fmt.Errorf("add %s: %w", doc.Position(), err)
		}
		seeds[i] = registry.Seed{Kind: head.GroupVersionKind(), JSON: doc.JSON, Source: doc.Position()}
	}
	return s.registry.Seed(seeds)
}
