package typed_test

import (
	"context"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/rest"
)

// connect stands in for rest.LoadConfig and clientset.NewForConfig.
func connect(custom ...typed.Resource) (cs *clientset.Clientset, disconnect func()) {
	server, err := fake.Start(custom...)
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range []string{"a", "b"} {
		if err := server.Add(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}); err != nil {
			log.Fatal(err)
		}
	}
	return server.Clientset(), server.Close
}

func Example() {
	cs, disconnect := connect()
	defer disconnect()
	ctx := context.Background()

	maps := cs.CoreV1().ConfigMaps("default")
	cm := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "settings"}}
	cm, err := maps.Create(ctx, cm, rest.CreateOptions{FieldManager: "me"})
	if err != nil {
		log.Fatal(err)
	}
	patch := []byte(`{"data":{"mode":"fast"}}`)
	if cm, err = maps.Patch(ctx, cm.Name, types.MergePatchType, patch, rest.PatchOptions{}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(cm.Kind, cm.Data)

	if _, err := maps.Get(ctx, "other", rest.GetOptions{}); apierrors.IsNotFound(err) {
		fmt.Println(err)
	}
	// Output:
	// ConfigMap map[mode:fast]
	// get configmaps "other" in namespace "default": configmaps "other" not found
}

func ExampleLister_All() {
	cs, disconnect := connect()
	defer disconnect()
	ctx := context.Background()

	for secret, err := range cs.CoreV1().Secrets("").All(ctx, rest.ListOptions{}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(secret.Namespace, secret.Name)
	}
	// Output:
	// default a
	// default b
}

func ExampleWatcher_Watch() {
	cs, disconnect := connect()
	defer disconnect()
	ctx := context.Background()

	w, err := cs.CoreV1().Secrets("default").Watch(ctx, rest.ListOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer w.Close()
	for event, err := range w.Events() {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(event.Type, event.Object.Name)
		if event.Object.Name == "b" {
			break
		}
	}
	// Output:
	// ADDED a
	// ADDED b
}

func ExampleFor() {
	type Widget struct {
		metav1.TypeMeta   `json:",inline"`
		metav1.ObjectMeta `json:"metadata,omitempty"`
		Size              int `json:"size"`
	}
	resource := typed.Resource{Group: "example.com", Version: "v1", Kind: "Widget", Plural: "widgets", Namespaced: true}

	cs, disconnect := connect(resource)
	defer disconnect()
	ctx := context.Background()

	widgets := typed.For[*Widget](cs.REST(), resource).Namespace("default")
	widget, err := widgets.Create(ctx, &Widget{ObjectMeta: metav1.ObjectMeta{Name: "w"}, Size: 3}, rest.CreateOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(widget.APIVersion, widget.Size)
	// Output: example.com/v1 3
}
