package controller

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Explanation describes one reconcile. It names objects, and holds none of their
// content. That goes for errors too, which may quote it: find them in the log by ID.
type Explanation struct {
	Controller string        `json:"controller"`
	Namespace  string        `json:"namespace,omitempty"`
	Name       string        `json:"name"`
	ID         string        `json:"reconcileID"`
	Started    time.Time     `json:"started"`
	Took       time.Duration `json:"tookNanoseconds"`
	Outcome    Outcome       `json:"outcome"`
	// Causes are the first few reasons for which the object was queued.
	Causes []Step `json:"causes"`
	// Reads are the calls of Get, List and Declare.
	Reads []Step `json:"reads,omitempty"`
	// Writes are those made with the reconcile's context, by any client, that have or
	// may have taken effect.
	Writes []Step `json:"writes,omitempty"`
	// LastWrite is the last earlier reconcile that wrote, if this one did not. A write
	// often causes another reconcile, which would otherwise hide it at once.
	LastWrite *Explanation `json:"lastWrite,omitempty"`
}

// Step is a cause, a read or a write.
type Step struct {
	// Verb is what was done, such as "get" or "apply". For a cause it is what happened
	// to an object, such as "modified", or else "start", "retry", "requeue" (after
	// RequeueAfter), "enqueued", or "resync", which also stands for
	// EnqueueAfter and for an informer that has become available.
	Verb string `json:"verb"`
	// Resource is as in "deployments.apps" or "pods/status".
	Resource  string `json:"resource,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	Selector  string `json:"selector,omitempty"`
	// Result is "not found", "unchanged" or "failed", or else empty.
	Result string `json:"result,omitempty"`
}

// Explain tells why an object was last reconciled, and what that pass read and wrote.
// It reports false if the latest Run has not reconciled the object, or that has gone.
func (c *Controller) Explain(key types.NamespacedName) (Explanation, bool) {
	key = c.scoped(key)
	last, lastWrite := c.history.last(key)
	if last == nil {
		return Explanation{}, false
	}
	e := c.explain(key, last)
	if lastWrite != nil {
		e.LastWrite = new(c.explain(key, lastWrite))
	}
	return e, true
}

func (c *Controller) explain(key types.NamespacedName, r *record) Explanation {
	e := Explanation{
		Controller: c.opts.Name, Namespace: key.Namespace, Name: key.Name,
		ID: r.id.String(), Started: r.started, Took: r.took, Outcome: r.outcome,
	}
	for _, cause := range r.causes {
		e.Causes = append(e.Causes, cause.public())
	}
	for _, s := range r.steps {
		if s.action.Value().write {
			e.Writes = append(e.Writes, s.public())
		} else {
			e.Reads = append(e.Reads, s.public())
		}
	}
	return e
}

func (s step) public() Step {
	a := s.action.Value()
	public := Step{
		Verb: a.verb, Resource: strings.TrimSuffix(a.resource.String()+"/"+a.subresource, "/"),
		Namespace: s.key.Namespace, Name: s.key.Name, Result: a.result,
	}
	if a.verb == "list" {
		public.Name, public.Selector = "", s.key.Name
	}
	return public
}

// ExplainHandler answers a request such as "?namespace=web&name=shop" with a JSON list of
// each controller's [Explanation] for that key, or with 404. It asks for no credentials,
// so serve it only to those who may learn the names of objects.
func ExplainHandler(controllers ...*Controller) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key := types.NamespacedName{Namespace: r.URL.Query().Get("namespace"), Name: r.URL.Query().Get("name")}
		if key.Name == "" {
			http.Error(w, "name an object, as in ?namespace=web&name=shop", http.StatusBadRequest)
			return
		}
		var explanations []Explanation
		for _, c := range controllers {
			if e, ok := c.Explain(key); ok {
				explanations = append(explanations, e)
			}
		}
		if explanations == nil {
			http.Error(w, "this process has not reconciled such an object; is it the leader?", http.StatusNotFound)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		_ = encoder.Encode(explanations) // only the connection can fail
	})
}
