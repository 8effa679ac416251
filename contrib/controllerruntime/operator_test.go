package controllerruntime_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// siteOperator keeps a config map for each site, with the site's title and the
// version of its secret. It knows nothing of Skiff.
type siteOperator struct{ client.Client }

func (o siteOperator) setUp(ctx context.Context, mgr ctrl.Manager) error {
	err := mgr.GetFieldIndexer().IndexField(ctx, &Site{}, "spec.secret", func(obj client.Object) []string {
		return []string{obj.(*Site).Spec.Secret}
	})
	if err != nil {
		return err
	}
	notGrey := predicate.NewPredicateFuncs(func(obj client.Object) bool { return obj.GetLabels()["colour"] != "grey" })
	return ctrl.NewControllerManagedBy(mgr).
		For(&Site{}, builder.WithPredicates(notGrey, predicate.GenerationChangedPredicate{})).
		Owns(&corev1.ConfigMap{}).
		Watches(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(o.sitesUsing), builder.OnlyMetadata).
		Complete(o)
}

func (o siteOperator) sitesUsing(ctx context.Context, secret client.Object) (requests []ctrl.Request) {
	var sites SiteList
	if err := o.List(ctx, &sites, client.InNamespace(secret.GetNamespace()), client.MatchingFields{"spec.secret": secret.GetName()}); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "list sites")
	}
	for _, site := range sites.Items {
		requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&site)})
	}
	return requests
}

func (o siteOperator) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	var site Site
	if err := o.Get(ctx, req.NamespacedName, &site); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	secret := ofKind(&metav1.PartialObjectMetadata{}, corev1.SchemeGroupVersion.WithKind("Secret"))
	if err := o.Get(ctx, client.ObjectKey{Namespace: site.Namespace, Name: site.Spec.Secret}, secret); client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	}
	page := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: site.Namespace, Name: site.Name}}
	_, err := ctrl.CreateOrUpdate(ctx, o, page, func() error {
		page.Data = map[string]string{"title": site.Spec.Title, "secret": secret.ResourceVersion}
		return ctrl.SetControllerReference(&site, page, o.Scheme())
	})
	if err != nil {
		return ctrl.Result{}, err
	}
	site.Status.ObservedGeneration = site.Generation
	return ctrl.Result{}, o.Status().Update(ctx, &site)
}

func TestAnOperatorRunsUnchanged(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		w.installSites()
		shop := &Site{ObjectMeta: w.meta(w.a, "shop", "red"), Spec: SiteSpec{Title: "Shop", Secret: "tls"}}
		w.create(shop)
		w.create(&Site{ObjectMeta: w.meta(w.a, "filtered", "grey")})

		mgr, err := ctrl.NewManager(w.config, ctrl.Options{
			NewCache:   w.newCache,
			Cache:      only(w.a),
			Scheme:     w.scheme,
			Metrics:    metrics.Options{BindAddress: "0"},
			Controller: config.Controller{SkipNameValidation: new(true)},
		})
		require.NoError(t, err)
		require.NoError(t, siteOperator{mgr.GetClient()}.setUp(w.ctx, mgr))
		w.run(mgr.Start)

		page := &corev1.ConfigMap{}
		expectPage := func(title, secretVersion string) {
			t.Helper()
			w.eventually(func(t *assert.CollectT) {
				require.NoError(t, w.admin.Get(w.ctx, client.ObjectKeyFromObject(shop), page))
				require.Equal(t, map[string]string{"title": title, "secret": secretVersion}, page.Data)
				require.NoError(t, w.admin.Get(w.ctx, client.ObjectKeyFromObject(shop), shop))
				require.Equal(t, shop.Generation, shop.Status.ObservedGeneration)
			})
		}
		expectPage("Shop", "")

		shop.Spec.Title = "Sale" // For
		require.NoError(t, w.admin.Update(w.ctx, shop))
		expectPage("Sale", "")

		w.delete(page) // Owns
		expectPage("Sale", "")

		secret := &corev1.Secret{ObjectMeta: w.meta(w.a, "tls", "red")} // Watches, through the index
		w.create(secret)
		expectPage("Sale", secret.ResourceVersion)

		w.expect([]string{"shop"}, w.admin, client.InNamespace(w.a)) // the predicate
	})
}
