package controller

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/controller/internal/managed"
	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/verbs/prune"
)

// This file works out what Declare would apply, and whether the child is already so.

// prepare marks a copy of the child, and encodes it.
func (d *declaration) prepare(ctx context.Context, child codec.Object) (err error) {
	if child.GetUID() != "" || child.GetResourceVersion() != "" {
		return errors.New("the child was read from a server or a cache; declare a new object that holds only your fields")
	}
	d.wanted, err = withOwnMetadata(child)
	if err != nil {
		return err
	}
	if d.into.Endpoint.Resource.Namespaced {
		d.key.Namespace = namespaceIn(d.into.Cache, cmp.Or(d.wanted.GetNamespace(), d.pass.key.Namespace))
		if d.key.Namespace == "" {
			return errors.New("the child needs a namespace, since its owner has none")
		}
	}
	d.wanted.SetNamespace(d.key.Namespace)
	if err := d.tieToOwner(ctx); err != nil {
		return err
	}

	d.body, err = d.into.Endpoint.ApplyBody(d.wanted, d.opts)
	if err != nil {
		return err
	}
	if d.into.dropsMarks(d.body.JSON) {
		return errors.New("its informer drops managedFields or annotations, which identify a child; " +
			"start it without DropManagedFields, and keep them in any Transform")
	}
	d.hash = d.hashOfBody()
	return d.checkSelected()
}

// bodyFor returns the body with its hash, and with the preconditions that are not empty.
func (d *declaration) bodyFor(uid types.UID, version string) prune.Body {
	const room = 200 // for the three members
	body := d.body
	body.JSON = append(make([]byte, 0, len(body.JSON)+room), body.JSON...)
	body.JSON = setText(body.JSON, d.hash, "metadata", "annotations", hashAnnotation)
	if uid != "" {
		body.JSON = setText(body.JSON, string(uid), "metadata", "uid")
	}
	if version != "" {
		body.JSON = setText(body.JSON, version, "metadata", "resourceVersion")
	}
	return body
}

// setText sets the string at a path of compact JSON, in place. The object that is to hold
// it must exist and have other members.
func setText(body []byte, text string, path ...string) []byte {
	value, _ := jsontext.AppendQuote(nil, text) // it came from JSON or protobuf
	if start, end := codec.Locate(body, path...); end > 0 {
		return slices.Replace(body, start, end, value...)
	}
	last := len(path) - 1
	start, _ := codec.Locate(body, path[:last]...)
	return slices.Insert(body, start+1, fmt.Appendf(nil, `"%s":%s,`, path[last], value)...)
}

// withOwnMetadata returns a copy of obj on which the setters of metav1.Object are safe.
func withOwnMetadata(obj codec.Object) (codec.Object, error) {
	u, ok := obj.(*unstructured.Unstructured)
	if !ok {
		clone := reflect.New(reflect.TypeOf(obj).Elem())
		clone.Elem().Set(reflect.ValueOf(obj).Elem())
		return clone.Interface().(codec.Object), nil
	}
	// The getters would pass over labels that are not a map[string]any of strings.
	var metadata map[string]any
	text, err := codec.MarshalJSON(u.Object["metadata"])
	if err == nil {
		err = cmp.Or(codec.UnmarshalJSON(text, new(metav1.ObjectMeta)), codec.UnmarshalJSON(text, &metadata))
	}
	if err != nil {
		return nil, fmt.Errorf("read its metadata: %w", err)
	}
	clone := &unstructured.Unstructured{Object: maps.Clone(u.Object)}
	clone.Object["metadata"] = metadata
	return clone, nil
}

// tieToOwner chooses the tie, and gives the wanted child its marks and any reference.
func (d *declaration) tieToOwner(ctx context.Context) error {
	p, child := d.pass, d.wanted
	if d.tie != kept {
		reached, err := p.reaches(ctx, d.into, d.key.Namespace)
		if err != nil {
			return err
		}
		d.tie = byFinalizer
		if reached {
			d.tie = byReference
		}
	}

	refs := slices.DeleteFunc(slices.Clone(child.GetOwnerReferences()), p.isOwner)
	if ref := metav1.GetControllerOfNoCopy(child); ref != nil && !p.isOwner(*ref) {
		return fmt.Errorf("it names another controlling owner, %s %q", ref.Kind, ref.Name)
	}
	if d.tie == byReference {
		refs = append(refs, *metav1.NewControllerRef(p.owner, p.owner.GroupVersionKind()))
	}
	if len(refs) == 0 {
		refs = nil
	}
	child.SetOwnerReferences(refs)
	child.SetLabels(with(child.GetLabels(), ChildLabel, p.controller.opts.Name))
	annotations := with(child.GetAnnotations(), markAnnotation, p.markFor(d.key, d.tie))
	delete(annotations, hashAnnotation)
	child.SetAnnotations(annotations)

	if d.opts.Only != nil {
		d.opts.Only = append(d.opts.Only, "metadata.labels["+ChildLabel+"]", "metadata.annotations["+markAnnotation+"]")
		if d.tie == byReference {
			d.opts.Only = append(d.opts.Only, "metadata.ownerReferences")
		}
	}
	return nil
}

// with returns a copy of a map with one more entry. The caller's labels are often
// also its selector.
func with(m map[string]string, key, value string) map[string]string {
	clone := make(map[string]string, len(m)+1)
	maps.Copy(clone, m)
	clone[key] = value
	return clone
}

// checkSelected refuses a child that the informer would never show.
func (d *declaration) checkSelected() error {
	sent := d.wanted
	if d.opts.Only != nil {
		sent = d.into.Endpoint.Type.New()
		if err := codec.UnmarshalJSON(d.body.JSON, sent); err != nil {
			return err
		}
	}
	if d.into.Excludes(sent) {
		return errors.New("it is outside the namespaces, selectors or shard of its informer, which would never show it")
	}
	return nil
}

func (d *declaration) isSecret() bool {
	return d.into.Endpoint.Resource.GroupResource() == schema.GroupResource{Resource: "secrets"}
}

// hashOfBody leaves out the values of a Secret: anybody who may read its metadata
// could test guesses against the hash.
func (d *declaration) hashOfBody() string {
	hashed := d.body.JSON
	if d.isSecret() {
		secret := codec.Members(d.body.JSON) // its stringData has been folded into its data
		secret["data"], _ = codec.MarshalJSON(slices.Sorted(maps.Keys(codec.Members(secret["data"]))))
		hashed = codec.JoinMembers(secret)
	}
	sum := sha256.Sum256(hashed)
	return hex.EncodeToString(sum[:16])
}

// isSettled reports whether an apply would change nothing. The hash shows that the last
// apply sent the same, and managedFields that nobody has changed any of it since. That
// takes no knowledge of what the server defaults or respells.
func (d *declaration) isSettled(live codec.Object) bool {
	entries := live.GetManagedFields()
	own := applyEntry(entries, d.opts.FieldManager)
	if own < 0 || live.GetAnnotations()[hashAnnotation] != d.hash || d.hasStrayReference(live) {
		return false
	}
	if d.isSecret() && !hasData(live, d.body.JSON) {
		return false
	}
	var content func() []byte
	if !d.into.Endpoint.Type.BuiltIn() {
		content = func() []byte {
			text, _ := codec.MarshalJSON(live) // it has just been decoded
			return text
		}
	}
	return managed.Covers(entries, own, d.body.JSON, content)
}

// hasData reports whether a live Secret has the values in the body of an apply.
func hasData(secret codec.Object, body []byte) bool {
	var wanted, live struct {
		Data map[string][]byte `json:"data"`
	}
	text, err := codec.MarshalJSON(secret)
	if cmp.Or(err, codec.UnmarshalJSON(text, &live), codec.UnmarshalJSON(body, &wanted)) != nil {
		return false
	}
	for key, value := range wanted.Data {
		if present, ok := live.Data[key]; !ok || !bytes.Equal(present, value) {
			return false
		}
	}
	return true
}
