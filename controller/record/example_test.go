package record_test

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/controller/record"
)

func Example() {
	var (
		cs  *clientset.Clientset
		pod *corev1.Pod
	)

	events := record.New(cs.REST(), "site-operator")
	defer events.Close()
	events.Eventf(pod, corev1.EventTypeWarning, "SecretMissing", "Secret %q does not exist", "env")
}
