package clientset_test

import (
	"context"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/rest"
)

func Example() {
	server, err := fake.Start()
	if err != nil {
		log.Panic(err)
	}
	defer server.Close()

	cs, err := clientset.NewForConfig(server.Config()) // or a config from rest.LoadConfig
	if err != nil {
		log.Panic(err)
	}
	defer cs.Close()

	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "deployer"}}
	account, err = cs.CoreV1().ServiceAccounts("web").Create(context.Background(), account, rest.CreateOptions{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(account.Kind, account.Namespace, account.Name)
	// Output: ServiceAccount web deployer
}
