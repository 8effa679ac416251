// Controller keeps a Secret with a user and a random password beside each ConfigMap
// that has the label example.com/password, in the namespace of the current context.
package main

import (
	"context"
	"crypto/rand"
	"log"
	"os"
	"os/signal"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/rest"
)

func main() {
	cfg, err := rest.LoadConfig(rest.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	cs, err := clientset.NewForConfig(cfg)
	if err != nil {
		log.Fatal(err)
	}
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	if err := passwords(ctx, cs, cfg.Namespace).Run(ctx); err != nil {
		log.Fatal(err)
	}
}

func passwords(ctx context.Context, cs *clientset.Clientset, namespace string) *controller.Controller {
	apps := informers.Start(ctx, cs.CoreV1().ConfigMaps(namespace), informers.Options{LabelSelector: "example.com/password"})
	secrets := informers.Start(ctx, cs.CoreV1().Secrets(namespace), informers.Options{})

	c := controller.New(apps, func(ctx context.Context, app *corev1.ConfigMap) (done controller.Result, _ error) {
		password := []byte(rand.Text())
		if present, err := controller.Get(ctx, secrets, app.Namespace, app.Name); err == nil {
			password = present.Data["password"]
		} else if !apierrors.IsNotFound(err) {
			return done, err
		}
		secret := &corev1.Secret{Data: map[string][]byte{"password": password, "user": []byte(app.Data["user"])}}
		secret.Name = app.Name
		_, err := controller.Declare(ctx, secrets, secret)
		return done, err
	}, controller.Options{Name: "passwords", Workers: 4})
	c.Owns(secrets)
	return c
}
