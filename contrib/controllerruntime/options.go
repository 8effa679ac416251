package controllerruntime

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	clientgo "k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

const defaultSyncPeriod = 10 * time.Hour

// options is cache.Options, checked and with its layers of defaults applied.
type options struct {
	cache.Options
	byKind                    map[schema.GroupVersionKind]selection
	namespaced, clusterScoped selection // for the other kinds
}

// selection says which namespaces are cached, and how. The key
// cache.AllNamespaces stands for all that have no key of their own.
type selection map[string]cache.Config

func newOptions(config *clientgo.Config, opts cache.Options) (_ *options, err error) {
	if opts.NewInformer != nil {
		return nil, errors.New("NewInformer is set, but the informers are Skiff's; unset it")
	}
	if opts.HTTPClient == nil {
		opts.HTTPClient, err = clientgo.HTTPClientFor(config)
		if err != nil {
			return nil, err
		}
	}
	opts.Scheme = cmp.Or(opts.Scheme, scheme.Scheme)
	if opts.Mapper == nil {
		opts.Mapper, err = apiutil.NewDynamicRESTMapper(config, opts.HTTPClient)
		if err != nil {
			return nil, err
		}
	}

	o := &options{Options: opts, byKind: map[schema.GroupVersionKind]selection{}}
	o.clusterScoped, err = o.resolve(cache.ByObject{}, false)
	if err != nil {
		return nil, err
	}
	o.namespaced, err = o.resolve(cache.ByObject{}, true)
	if err != nil {
		return nil, err
	}
	for obj, settings := range opts.ByObject {
		gvk, err := apiutil.GVKForObject(obj, opts.Scheme)
		if err == nil {
			err = o.addKind(gvk, settings)
		}
		if err != nil {
			return nil, fmt.Errorf("ByObject for %T: %w", obj, err)
		}
	}
	return o, nil
}

func (o *options) addKind(gvk schema.GroupVersionKind, settings cache.ByObject) error {
	namespaced, err := apiutil.IsGVKNamespaced(gvk, o.Mapper)
	switch {
	case err != nil:
		return err
	case !namespaced && settings.Namespaces != nil:
		return errors.New("the kind is not namespaced, so Namespaces must be nil")
	case o.byKind[gvk] != nil:
		return fmt.Errorf("%s has two entries, but its typed, unstructured and metadata forms share one; remove the other", gvk.Kind)
	}
	o.byKind[gvk], err = o.resolve(settings, namespaced)
	return err
}

func (o *options) selectionFor(gvk schema.GroupVersionKind, namespaced bool) selection {
	switch {
	case o.byKind[gvk] != nil:
		return o.byKind[gvk]
	case namespaced:
		return o.namespaced
	}
	return o.clusterScoped
}

// resolve applies the defaults to one kind's settings, in the stock cache's order.
func (o *options) resolve(settings cache.ByObject, namespaced bool) (selection, error) {
	ofKind := cache.Config{
		LabelSelector: settings.Label, FieldSelector: settings.Field, Transform: settings.Transform,
		UnsafeDisableDeepCopy: settings.UnsafeDisableDeepCopy, EnableWatchBookmarks: settings.EnableWatchBookmarks,
		SyncPeriod: settings.SyncPeriod,
	}
	ofCache := cache.Config{
		LabelSelector: o.DefaultLabelSelector, FieldSelector: o.DefaultFieldSelector, Transform: o.DefaultTransform,
		UnsafeDisableDeepCopy: cmp.Or(o.DefaultUnsafeDisableDeepCopy, new(false)),
		EnableWatchBookmarks:  cmp.Or(o.DefaultEnableWatchBookmarks, new(true)),
		SyncPeriod:            cmp.Or(o.SyncPeriod, new(defaultSyncPeriod)),
	}
	namespaces := settings.Namespaces
	if namespaces == nil && namespaced {
		namespaces = o.DefaultNamespaces
	}

	s := selection{}
	for namespace, own := range namespaces {
		s[namespace] = overlay(own, ofKind, o.DefaultNamespaces[namespace], ofCache)
	}
	if len(s) == 0 {
		s[cache.AllNamespaces] = overlay(ofKind, ofCache)
	}
	for _, config := range s {
		if !*config.EnableWatchBookmarks {
			return nil, errors.New("EnableWatchBookmarks is false, but Skiff's informers need bookmarks to notice a dead watch; unset it")
		}
	}
	s.excludeNamedFromAll()
	return s, nil
}

// overlay takes each setting from the first layer that has it.
func overlay(layers ...cache.Config) (c cache.Config) {
	for _, layer := range layers {
		if c.LabelSelector == nil {
			c.LabelSelector = layer.LabelSelector
		}
		if c.FieldSelector == nil {
			c.FieldSelector = layer.FieldSelector
		}
		if c.Transform == nil {
			c.Transform = layer.Transform
		}
		c.UnsafeDisableDeepCopy = cmp.Or(c.UnsafeDisableDeepCopy, layer.UnsafeDisableDeepCopy)
		c.EnableWatchBookmarks = cmp.Or(c.EnableWatchBookmarks, layer.EnableWatchBookmarks)
		c.SyncPeriod = cmp.Or(c.SyncPeriod, layer.SyncPeriod)
	}
	return c
}

// excludeNamedFromAll keeps an object from being cached twice.
func (s selection) excludeNamedFromAll() {
	all, ok := s[cache.AllNamespaces]
	if !ok || len(s) == 1 {
		return
	}
	var terms []fields.Selector
	for _, namespace := range slices.Sorted(maps.Keys(s)) {
		if namespace != cache.AllNamespaces {
			terms = append(terms, fields.OneTermNotEqualSelector(namespaceField, namespace))
		}
	}
	if all.FieldSelector != nil && !all.FieldSelector.Empty() {
		terms = append(terms, all.FieldSelector)
	}
	all.FieldSelector = fields.AndSelectors(terms...)
	s[cache.AllNamespaces] = all
}

const namespaceField = "metadata.namespace"
