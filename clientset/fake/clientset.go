package fake

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/typed"
)

// NewClientset returns the real client over a new server that holds objects, as
// [Server.Add] stores them; a list stands for its items. Both are closed when
// the test ends. To control the server too, use [NewServer].
func NewClientset(t testing.TB, objects ...runtime.Object) *clientset.Clientset {
	t.Helper()
	var items []typed.Object
	add := func(obj runtime.Object) error {
		item, ok := obj.(typed.Object)
		if !ok {
			return fmt.Errorf("add a %T: it is neither an object nor a list", obj)
		}
		items = append(items, item)
		return nil
	}
	for _, obj := range objects {
		var err error
		if _, isList := obj.(metav1.ListInterface); isList && meta.IsListType(obj) {
			err = meta.EachListItem(obj, add)
		} else {
			err = add(obj)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	s := NewServer(t)
	if err := s.Add(items...); err != nil {
		t.Fatal(err)
	}
	return s.Clientset()
}

// Clientset returns a new client of the server, which Close closes too.
func (s *Server) Clientset() *clientset.Clientset {
	cs, err := clientset.NewForConfig(s.Config())
	if err != nil {
		panic("fake: the server's own config is refused: " + err.Error())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clients = append(s.clients, cs)
	return cs
}
