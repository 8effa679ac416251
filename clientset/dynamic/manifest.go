package dynamic

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/codec/documents"
)

// ErrNoObjects means that all of the input is empty, as after a failed export.
var ErrNoObjects = errors.New("the input holds no objects")

// Manifest is one object, and where it was written down.
type Manifest struct {
	Object *unstructured.Unstructured
	// Source starts the errors about the object, as in "app.yaml:12: document 2".
	// It may be empty.
	Source string
}

// String names the object as kubectl does, with its namespace if it has one:
// "deployment.apps/web in shop".
func (m Manifest) String() string {
	if m.Object == nil {
		return "no object"
	}
	name := strings.ToLower(m.Object.GroupVersionKind().GroupKind().String()) + "/" + m.Object.GetName()
	if namespace := m.Object.GetNamespace(); namespace != "" {
		name += " in " + namespace
	}
	return name
}

// blame puts the source in front of an error, unless that is nil.
func (m Manifest) blame(err error) error {
	if err == nil || m.Source == "" {
		return err
	}
	return fmt.Errorf("%s: %w", m.Source, err)
}

// Read returns the objects in a stream of YAML or JSON documents. It skips empty
// documents and replaces a List by its items. An error gives the name and the
// line, and comes with no objects. Input that holds none is [ErrNoObjects].
func Read(r io.Reader, name string) ([]Manifest, error) {
	docs, err := documents.Read(r, name)
	return decodeAll(name, docs, err)
}

// ReadPath is [Read] for files and folders. Of a folder it reads the .yaml, .yml
// and .json files at every depth, in order of name, and skips whatever starts
// with a dot.
func ReadPath(paths ...string) ([]Manifest, error) {
	var all []documents.Document
	for _, path := range paths {
		docs, err := documents.ReadPath(path)
		if err != nil {
			return nil, err
		}
		all = append(all, docs...)
	}
	return decodeAll(strings.Join(paths, ", "), all, nil)
}

// ReadFS is [ReadPath] for a file or folder of fsys, such as an embed.FS.
func ReadFS(fsys fs.FS, path string) ([]Manifest, error) {
	docs, err := documents.ReadFS(fsys, path)
	return decodeAll(path, docs, err)
}

func decodeAll(name string, docs []documents.Document, err error) ([]Manifest, error) {
	if err == nil && len(docs) == 0 {
		err = fmt.Errorf("%s: %w", name, ErrNoObjects)
	}
	if err != nil {
		return nil, err
	}
	manifests := make([]Manifest, len(docs))
	for i, doc := range docs {
		m := Manifest{Object: &unstructured.Unstructured{}, Source: doc.Position()}
		// Unstructured's getters hide a value of the wrong type, such as a label of 1.0.
		if err := codec.UnmarshalJSON(doc.JSON, &metav1.PartialObjectMetadata{}); err != nil {
			return nil, m.blame(fmt.Errorf("the kind or metadata is faulty; does a number, or a word such as yes, need quotes? %w", err))
		}
		err := codec.UnmarshalJSON(doc.JSON, m.Object)
		if err == nil {
			err = checkKind(m.Object)
		}
		if err != nil {
			return nil, m.blame(err)
		}
		manifests[i] = m
	}
	return manifests, nil
}

func checkKind(obj *unstructured.Unstructured) error {
	switch {
	case obj == nil:
		return errors.New("the object is nil")
	case obj.GetKind() == "":
		return errors.New("the object has no kind")
	case obj.GetAPIVersion() == "":
		return errors.New("the object has no apiVersion")
	case obj.GroupVersionKind().Version == "":
		return fmt.Errorf(`the apiVersion %q is not of the form "v1" or "apps/v1"`, obj.GetAPIVersion())
	}
	return nil
}
