// Command gen writes the methods by which the factory takes over each built-in
// kind. It finds the kinds by walking client-go's own factory interface.
package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"go/format"
	"log"
	"os"
	"reflect"
	"strings"
	"text/template"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/scheme"
)

//go:embed kinds.tmpl
var layout string

type file struct {
	Imports map[string]string // from path to name
	Groups  []step
}

// A step is one call of a chain such as Core().V1().Pods().
type step struct {
	Method, Result string
	Wrapper        string // the generated type that stands in for the result, or for a kind's lister
	Next           []step

	// The rest describes a kind.
	Resource                        schema.GroupVersionResource
	Object, Lister, NamespaceLister string
	ListerField                     string // the name under which Lister is embedded
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: gen FILE")
	}
	if err := generate(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func generate(path string) error {
	f := &file{Imports: map[string]string{}}
	for method := range reflect.TypeFor[informers.SharedInformerFactory]().Methods() {
		if method.Type.NumOut() == 1 && method.Type.Out(0).Name() == "Interface" {
			group, err := f.walk(method, "")
			if err != nil {
				return err
			}
			f.Groups = append(f.Groups, group)
		}
	}
	var text bytes.Buffer
	if err := template.Must(template.New("").Parse(layout)).Execute(&text, f); err != nil {
		return err
	}
	source, err := format.Source(text.Bytes())
	if err != nil {
		return err
	}
	return os.WriteFile(path, source, 0o644)
}

// walk describes a group, a version or a kind, with all that is below it.
func (f *file) walk(method reflect.Method, parent string) (step, error) {
	result := method.Type.Out(0)
	s := step{Method: method.Name, Result: f.name(result), Wrapper: parent + method.Name}
	if lister, isKind := result.MethodByName("Lister"); isKind {
		return f.describeKind(s, lister.Type.Out(0))
	}
	prefix := s.Wrapper
	if parent == "" {
		prefix = strings.ToLower(method.Name)
		s.Wrapper = prefix + "Group"
	}
	for method := range result.Methods() {
		next, err := f.walk(method, prefix)
		if err != nil {
			return s, err
		}
		s.Next = append(s.Next, next)
	}
	return s, nil
}

func (f *file) describeKind(s step, lister reflect.Type) (step, error) {
	list, _ := lister.MethodByName("List")
	object := list.Type.Out(0).Elem().Elem()
	s.Object, s.Lister, s.ListerField = "*"+f.name(object), f.name(lister), lister.Name()
	if inNamespace, namespaced := lister.MethodByName(s.Method); namespaced {
		s.NamespaceLister = f.name(inNamespace.Type.Out(0))
	}
	kinds, _, err := scheme.Scheme.ObjectKinds(reflect.New(object).Interface().(runtime.Object))
	if err != nil {
		return s, err
	}
	s.Resource = kinds[0].GroupVersion().WithResource(strings.ToLower(s.Method))
	if _, err := informers.NewSharedInformerFactory(nil, 0).ForResource(s.Resource); err != nil {
		return s, fmt.Errorf("%s is not named after its resource: %w", s.Wrapper, err)
	}
	return s, nil
}

// name imports a type's package, as corev1, corev1informers or corev1listers.
func (f *file) name(t reflect.Type) string {
	path, suffix := strings.TrimPrefix(t.PkgPath(), "k8s.io/api/"), ""
	if rest, ok := strings.CutPrefix(path, "k8s.io/client-go/"); ok {
		suffix, path, _ = strings.Cut(rest, "/")
	}
	f.Imports[t.PkgPath()] = strings.ReplaceAll(path, "/", "") + suffix
	return f.Imports[t.PkgPath()] + "." + t.Name()
}
