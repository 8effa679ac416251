package registry

import (
	"github.com/kubeskiff/skiff/clientset/fake/internal/kinds"
	"github.com/kubeskiff/skiff/clientset/fake/internal/webhooks"
)

// read returns a stored object as a kind serves it. As on a real server, it
// gets the defaults of the version that it is stored in, and is then converted.
func (r *Registry) read(kind *kinds.Kind, stored *Object) (*Object, error) {
	return r.convert(kind, kind.Sibling(stored.GroupVersionKind().Version).Default(stored))
}

// convert returns obj in a kind's version. The result may be obj itself, or
// share parts with it.
func (r *Registry) convert(kind *kinds.Kind, obj *Object) (*Object, error) {
	converter := r.hooks.Converters[kind.Resource()]
	switch {
	case converter == nil || obj.GroupVersionKind() == kind.GroupVersionKind:
		return kind.Convert(obj)
	case len(obj.Object) == len(kind.Empty().Object): // the field manager's blank, which no webhook is shown
		return kind.Empty(), nil
	}
	data, err := webhooks.Convert(converter, obj, kind.GroupVersion())
	if err != nil {
		return nil, err
	}
	converted, _, err := kind.Decode(data)
	return converted, err
}

// commit stores obj in the storage version, unless that changes nothing or w is
// a dry run, and returns it as a read would.
func (r *Registry) commit(w Write, obj *Object) (*Object, error) {
	stored, err := r.convert(w.Kind.StorageVersion(), obj)
	if err != nil {
		return nil, err
	}
	if old := r.store.Get(w.key()); old != nil && same(old, stored) {
		stored = old
	} else if !w.DryRun {
		r.put(w.key(), stored)
	}
	return r.read(w.Kind, stored)
}
