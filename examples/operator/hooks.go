package main

import (
	"cmp"
	"context"
	"flag"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/controller/webhook"
	webv1 "github.com/kubeskiff/skiff/examples/operator/api/web/v1"
	alpha "github.com/kubeskiff/skiff/examples/operator/api/web/v1alpha1"
)

var hookAddress = flag.String("webhooks", ":9443", "the `address` for the webhooks")

func newHooks() *webhook.Hooks {
	hooks := webhook.New()
	webhook.Default(hooks, webv1.SiteResource, func(_ context.Context, site *webv1.Site) error {
		site.Spec.SecretName = cmp.Or(site.Spec.SecretName, site.Name)
		return nil
	})
	webhook.Validate(hooks, webv1.SiteResource, func(_ context.Context, old, site *webv1.Site) error {
		if image := site.Spec.Image; strings.HasSuffix(image, ":latest") && (old == nil || old.Spec.Image != image) {
			return field.Invalid(field.NewPath("spec", "image"), image, "must name a fixed version")
		}
		return nil // a Site from before this rule can still be scaled, and lose its finalizers
	})
	webhook.Convert(hooks, alpha.SiteResource, webv1.SiteResource, toV1, fromV1)
	return hooks
}

func toV1(old *alpha.Site) (*webv1.Site, error) {
	spec := webv1.SiteSpec{Image: old.Spec.Image, Replicas: old.Spec.Size, SecretName: old.Spec.Secret}
	return &webv1.Site{Spec: spec, Status: (*webv1.SiteStatus)(old.Status)}, nil
}

func fromV1(site *webv1.Site) (*alpha.Site, error) {
	spec := alpha.SiteSpec{Image: site.Spec.Image, Size: site.Spec.Replicas, Secret: site.Spec.SecretName}
	return &alpha.Site{Spec: spec, Status: (*alpha.SiteStatus)(site.Status)}, nil
}

func serveHooks(ctx context.Context, hooks *webhook.Hooks, cs *clientset.Clientset, home string) error {
	certificate := &webhook.SelfSigned{Client: cs.REST(), Namespace: home, Service: name}
	return hooks.Serve(ctx, webhook.Options{Addr: *hookAddress, SelfSigned: certificate})
}
