package controllerruntime

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	operator "k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/listers"
)

func (c *skiffCache) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	k, err := c.kindOf(into)
	if err != nil {
		return err
	}
	inf, err := c.informerToRead(k)
	if err != nil {
		return err
	}
	if !inf.namespaced {
		key.Namespace = ""
	}
	s, err := inf.scopeOf(key.Namespace)
	if err != nil {
		return err
	}
	if err := c.makeReadable(ctx, scopes{s}); err != nil {
		return err
	}

	get := (&client.GetOptions{}).ApplyOptions(opts)
	obj, err := s.listerFor(key.Namespace, get.UnsafeDisableDeepCopy).Get(key.Name)
	switch {
	case err == nil:
		return assign(into, obj)
	case apierrors.IsNotFound(err), inf.namespaced && key.Namespace == "":
		// The stock cache names the kind in place of the resource.
		return apierrors.NewNotFound(schema.GroupResource{Group: k.Group, Resource: k.Kind}, key.Name)
	}
	return err
}

// assign makes into a shallow copy of from, which must be of the same type.
func assign(into, from any) error {
	if reflect.TypeOf(from) != reflect.TypeOf(into) {
		return fmt.Errorf("cache had type %T, but %T was asked for", from, into)
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(from).Elem())
	return nil
}

func (c *skiffCache) List(ctx context.Context, into client.ObjectList, opts ...client.ListOption) error {
	k, err := c.kindOf(into)
	if err != nil {
		return err
	}
	k.Kind = strings.TrimSuffix(k.Kind, "List")
	inf, err := c.informerToRead(k)
	if err != nil {
		return err
	}
	list := (&client.ListOptions{}).ApplyOptions(opts)
	covering := inf.scopes
	if list.Namespace != cache.AllNamespaces {
		s, err := inf.scopeOf(list.Namespace)
		if err != nil {
			return err
		}
		covering = scopes{s}
	}
	if err := c.makeReadable(ctx, covering); err != nil {
		return err
	}

	items, err := covering.list(list)
	if err != nil {
		return err // in the stock cache's words, which callers match
	}
	into.SetContinue("continue-not-supported") // so that a loop over pages fails, rather than ends early
	return meta.SetList(into, items)
}

func (c *skiffCache) informerToRead(k kind) (*kindCache, error) {
	if !c.options.ReaderFailOnMissingInformer {
		return c.informerFor(k)
	}
	if inf := c.lookup(k); inf != nil {
		return inf, nil
	}
	return nil, &cache.ErrResourceNotCached{GVK: k.GroupVersionKind}
}

func (c *skiffCache) makeReadable(ctx context.Context, covering scopes) error {
	covering.need()
	if !c.isStarted() {
		return &cache.ErrCacheNotStarted{}
	}
	return covering.wait(ctx)
}

// list decodes no more objects than the limit takes.
func (all scopes) list(opts *client.ListOptions) (items []runtime.Object, _ error) {
	switch {
	case opts.Continue != "":
		return nil, errors.New("continue list option is not supported by the cache")
	case opts.FieldSelector != nil && !isExact(opts.FieldSelector.Requirements()):
		return nil, errors.New("non-exact field matches are not supported by the cache")
	}
	for _, s := range all {
		objects, err := s.matching(opts)
		if err != nil {
			return nil, err
		}
		for obj := range objects {
			items = append(items, obj.(runtime.Object))
			if int64(len(items)) == opts.Limit {
				return items, nil
			}
		}
	}
	return items, nil
}

func isExact(requirements fields.Requirements) bool {
	return len(requirements) > 0 && !slices.ContainsFunc(requirements, func(r fields.Requirement) bool {
		return r.Operator != operator.Equals && r.Operator != operator.DoubleEquals
	})
}

func (s *scope) matching(opts *client.ListOptions) (iter.Seq[typed.Object], error) {
	selector := opts.LabelSelector
	if selector == nil {
		selector = labels.Everything()
	}
	if opts.FieldSelector == nil {
		return s.listerFor(opts.Namespace, opts.UnsafeDisableDeepCopy).All(selector), nil
	}
	objects, err := s.byFields(opts.Namespace, opts.FieldSelector.Requirements(), s.shares(opts.UnsafeDisableDeepCopy))
	return filter(objects, func(obj typed.Object) bool { return selector.Matches(labels.Set(obj.GetLabels())) }), err
}

func (s *scope) listerFor(namespace string, disableDeepCopy *bool) listers.Lister[typed.Object] {
	lister, _ := s.Lister() // every read has waited for the sync
	if s.shares(disableDeepCopy) {
		return lister.Namespace(namespace).View()
	}
	return lister.Namespace(namespace)
}

// shares reports whether a read gets shared objects. Either the cache's options
// or the read's can say so.
func (s *scope) shares(disableDeepCopy *bool) bool {
	return *s.config.UnsafeDisableDeepCopy || disableDeepCopy != nil && *disableDeepCopy
}
