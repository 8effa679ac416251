package migration

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/rest"
)

// WithSkiff runs the controller until ctx ends.
func WithSkiff(ctx context.Context, cs *clientset.Clientset, namespace string) error {
	sources := informers.Start(ctx, cs.CoreV1().ConfigMaps(namespace), informers.Options{LabelSelector: mirrored})
	secrets := informers.Start(ctx, cs.CoreV1().Secrets(namespace), informers.Options{})

	c := controller.New(sources, func(ctx context.Context, source *corev1.ConfigMap) (done controller.Result, _ error) {
		cached, err := secrets.Lister(ctx)
		if err != nil {
			return done, err
		}
		client := cs.CoreV1().Secrets(source.Namespace)
		secret, err := cached.Namespace(source.Namespace).Get(source.Name)
		switch {
		case apierrors.IsNotFound(err):
			_, err = client.Create(ctx, newSecret(source), rest.CreateOptions{})
		case err == nil && needsUpdate(secret, source):
			secret.Data = secretData(source)
			_, err = client.Update(ctx, secret, rest.UpdateOptions{})
		}
		return done, err
	}, controller.Options{})
	c.Owns(secrets)
	return c.Run(ctx)
}
