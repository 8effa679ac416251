package controller

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/watch"
)

// selectionIndex finds the tracked selections that an object matches, without trying
// them all. Each is filed under a label that it requires, so an object need only look
// under its own labels. The zero value is empty.
type selectionIndex struct {
	byAnchor map[anchor]map[*target]bool
}

// anchor is a label in a namespace, or with "" in all. Without a value it stands for
// any value, and without a key for any object.
type anchor struct{ namespace, key, value string }

func (ix *selectionIndex) empty() bool { return len(ix.byAnchor) == 0 }

func (ix *selectionIndex) add(t *target) {
	t.anchors = ix.rarestAnchors(t.key.object.Namespace, t.selector)
	for _, a := range t.anchors {
		if ix.byAnchor[a] == nil {
			put(&ix.byAnchor, a, map[*target]bool{})
		}
		ix.byAnchor[a][t] = true
	}
}

// rarestAnchors picks the requirement that the fewest other selections are filed under.
// In "app=db,instance=a" that soon becomes the instance.
func (ix *selectionIndex) rarestAnchors(namespace string, selector labels.Selector) []anchor {
	best, fewest := []anchor{{namespace: namespace}}, -1
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		var values []string
		switch r.Operator() {
		case selection.Equals, selection.DoubleEquals, selection.In:
			values = r.ValuesUnsorted()
		case selection.Exists, selection.GreaterThan, selection.LessThan:
			values = []string{""}
		default:
			continue
		}
		anchors, others := make([]anchor, len(values)), 0
		for i, value := range values {
			anchors[i] = anchor{namespace, r.Key(), value}
			others += len(ix.byAnchor[anchors[i]])
		}
		if fewest < 0 || others < fewest {
			best, fewest = anchors, others
		}
	}
	return best
}

func (ix *selectionIndex) remove(t *target) {
	for _, a := range t.anchors {
		delete(ix.byAnchor[a], t)
		if len(ix.byAnchor[a]) == 0 {
			remove(&ix.byAnchor, a)
		}
	}
}

// matching returns the selections that match an object with any of the sets of labels.
func (ix *selectionIndex) matching(namespace string, sets []labels.Set) (matched []*target) {
	seen := map[*target]bool{}
	look := func(a anchor, set labels.Set) {
		for t := range ix.byAnchor[a] {
			if !seen[t] && t.selector.Matches(set) {
				seen[t], matched = true, append(matched, t)
			}
		}
	}
	for _, set := range sets {
		for _, namespace := range slices.Compact([]string{"", namespace}) {
			look(anchor{namespace: namespace}, set)
			for key, value := range set {
				look(anchor{namespace, key, value}, set)
				look(anchor{namespace, key, ""}, set)
			}
		}
	}
	return matched
}

// labelsAround returns an object's labels after a change, and before it.
func labelsAround(change Change) []labels.Set {
	if change.Type == watch.Modified {
		return []labels.Set{change.Meta().Labels(), change.OldMeta().Labels()}
	}
	return []labels.Set{change.Meta().Labels()}
}
