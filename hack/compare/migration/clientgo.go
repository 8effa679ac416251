package migration

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// WithClientGo runs the controller until ctx ends.
func WithClientGo(ctx context.Context, cs kubernetes.Interface, namespace string) error {
	labelled := informers.NewSharedInformerFactoryWithOptions(cs, 0, informers.WithNamespace(namespace),
		informers.WithTweakListOptions(func(opts *metav1.ListOptions) { opts.LabelSelector = mirrored }))
	all := informers.NewSharedInformerFactoryWithOptions(cs, 0, informers.WithNamespace(namespace))
	sources, secrets := labelled.Core().V1().ConfigMaps(), all.Core().V1().Secrets()

	reconcile := func(key cache.ObjectName) error {
		source, err := sources.Lister().ConfigMaps(key.Namespace).Get(key.Name)
		if apierrors.IsNotFound(err) {
			return nil
		} else if err != nil {
			return err
		}
		client := cs.CoreV1().Secrets(source.Namespace)
		secret, err := secrets.Lister().Secrets(source.Namespace).Get(source.Name)
		switch {
		case apierrors.IsNotFound(err):
			_, err = client.Create(ctx, newSecret(source), metav1.CreateOptions{})
		case err == nil && needsUpdate(secret, source):
			secret = secret.DeepCopy() // the lister's is shared
			secret.Data = secretData(source)
			_, err = client.Update(ctx, secret, metav1.UpdateOptions{})
		}
		return err
	}

	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[cache.ObjectName]())
	context.AfterFunc(ctx, queue.ShutDown)
	_, sourcesErr := sources.Informer().AddEventHandler(onChange(func(source *corev1.ConfigMap) {
		queue.Add(cache.MetaObjectToName(source))
	}))
	_, secretsErr := secrets.Informer().AddEventHandler(onChange(func(secret *corev1.Secret) {
		if owner := metav1.GetControllerOf(secret); owner != nil && owner.Kind == "ConfigMap" {
			queue.Add(cache.NewObjectName(secret.Namespace, owner.Name))
		}
	}))
	if err := errors.Join(sourcesErr, secretsErr); err != nil {
		return err
	}

	for _, factory := range []informers.SharedInformerFactory{labelled, all} {
		factory.Start(ctx.Done())
		defer factory.Shutdown()
	}
	if !cache.WaitForCacheSync(ctx.Done(), sources.Informer().HasSynced, secrets.Informer().HasSynced) {
		return errors.New("the caches did not sync")
	}
	for {
		key, shutDown := queue.Get()
		if shutDown {
			return nil
		}
		if err := reconcile(key); err != nil {
			utilruntime.HandleErrorWithContext(ctx, err, "Reconcile failed", "key", key)
			queue.AddRateLimited(key)
		} else {
			queue.Forget(key)
		}
		queue.Done(key)
	}
}

func onChange[T metav1.Object](enqueue func(T)) cache.ResourceEventHandler {
	return cache.ResourceEventHandlerFuncs{
		AddFunc: func(obj any) { enqueue(obj.(T)) },
		UpdateFunc: func(old, obj any) {
			enqueue(old.(T))
			enqueue(obj.(T))
		},
		DeleteFunc: func(obj any) {
			if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
				obj = tombstone.Obj
			}
			enqueue(obj.(T))
		},
	}
}
