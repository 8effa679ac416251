package prune

import (
	"reflect"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeskiff/skiff/internal/codec/jsontags"
)

// plan is what the encoder needs to know about a type, worked out once.
type plan struct {
	goType reflect.Type
	// kind is reflect.Invalid for a leaf, which package codec encodes whole.
	kind reflect.Kind
	elem *plan // of a pointer, slice, array or map
	// fields are those of a struct. A leaf has the ones that its tags name, as a
	// guide to what its method writes.
	fields []field
	atomic bool // in a built-in kind
	// sparse and hasExtra are as in jsontags.Sparse and jsontags.Extra.
	sparse, hasExtra bool
}

type field struct {
	jsontags.Field
	prefix string // the quoted name and a colon
	plan   *plan
	// nilIsOmitted holds under every rule. Most fields are such, and are nil.
	nilIsOmitted bool
	// These hold in a built-in kind.
	atomic, selectsAll bool
}

var plans sync.Map // of reflect.Type to *plan

func planFor(t reflect.Type) *plan {
	p, ok := plans.Load(t)
	if !ok {
		p, _ = plans.LoadOrStore(t, build(t, map[reflect.Type]*plan{}))
	}
	return p.(*plan)
}

// build remembers the plans that it has begun, since a type may contain itself.
func build(t reflect.Type, begun map[reflect.Type]*plan) *plan {
	if p := begun[t]; p != nil {
		return p
	}
	p := &plan{goType: t}
	begun[t] = p
	leaf := isLeaf(t)
	if !leaf {
		p.kind = t.Kind()
	}
	switch {
	case t.Kind() == reflect.Struct:
		p.atomic, p.sparse, p.hasExtra = atomicStructs[t.Name()], jsontags.Sparse(t), jsontags.Extra(t) >= 0
		for _, f := range jsontags.Fields(t) {
			if leaf && !f.Named {
				continue
			}
			name, _ := jsontext.AppendQuote(nil, f.Member)
			p.fields = append(p.fields, field{
				Field: f, prefix: string(name) + ":", plan: build(f.Type, begun),
				nilIsOmitted: f.OmitEmpty && canBeNil(f.Type.Kind()), atomic: isAtomicList(t, f), selectsAll: selectsAll(f),
			})
		}
	case p.kind == reflect.Pointer, p.kind == reflect.Slice, p.kind == reflect.Array, p.kind == reflect.Map:
		p.elem = build(t.Elem(), begun)
	}
	return p
}

func canBeNil(kind reflect.Kind) bool {
	return kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map || kind == reflect.Interface
}

func isLeaf(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return true
		}
	case reflect.Map:
		if t.Key().Kind() != reflect.String {
			return true
		}
	}
	return t.PkgPath() == "encoding/json" || jsontags.SelfEncoding(t) // json.Number has no method
}

// scalar reports whether a path cannot go on into the type.
func (p *plan) scalar() bool {
	p = p.indirect()
	return p.elem == nil && len(p.fields) == 0 && p.kind != reflect.Interface
}

// indirect returns the plan at the end of any pointers.
func (p *plan) indirect() *plan {
	for p.kind == reflect.Pointer {
		p = p.elem
	}
	return p
}
