package registry

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/clientset/fake/internal/store"
)

// action reads the body of a request that acts on a pod, and points w at that pod.
func action[T any](w *Write, pod Target) (*T, error) {
	obj, err := w.decode(w.Body)
	if err != nil {
		return nil, err
	}
	if err := w.place(obj); err != nil {
		return nil, err
	}
	w.Target, w.Name = pod, obj.GetName()
	return As[T](obj)
}

func (r *Registry) podsIn(namespace string) Target {
	return Target{Kind: r.kinds.ByResource(pods.WithVersion("v1")), Namespace: namespace}
}

// Bind assigns a pod to a node.
func (r *Registry) Bind(w Write) (*Object, error) {
	r.mu.Lock()
	defer r.unlock()
	binding, err := action[corev1.Binding](&w, r.podsIn(w.Namespace))
	if err != nil {
		return nil, err
	}
	if kind := binding.Target.Kind; binding.Target.Name == "" || kind != "" && kind != "Node" {
		return nil, errors.New("the target of a binding must be a Node with a name")
	}
	pod, err := r.load(w.Target)
	if err != nil {
		return nil, err
	}
	var want metav1.Preconditions
	if binding.UID != "" {
		want.UID = &binding.UID
	}
	if binding.ResourceVersion != "" {
		want.ResourceVersion = &binding.ResourceVersion
	}
	if err := checkPreconditions(w.Target, pod, &want); err != nil {
		return nil, err
	}
	if err := checkUnbound(pod); err != nil {
		return nil, apierrors.NewConflict(schema.GroupResource{Resource: "pods/binding"}, w.Name, err)
	}
	if !w.DryRun {
		r.amend(w.key(), func(pod *Object) {
			set(pod, binding.Target.Name, "spec", "nodeName")
			set(pod, nil, "status", "nominatedNodeName")
			for key, value := range binding.Annotations {
				set(pod, value, "metadata", "annotations", key)
			}
			for key, value := range binding.Labels {
				set(pod, value, "metadata", "labels", key)
			}
			setCondition(pod, map[string]any{"type": string(corev1.PodScheduled)})
		})
	}
	return Success(http.StatusCreated, nil), nil
}

func checkUnbound(pod *Object) error {
	switch node := get(pod, "spec", "nodeName"); {
	case deleting(pod):
		return errors.New("the pod is being deleted")
	case node != nil:
		return fmt.Errorf("the pod is already assigned to node %q", node)
	case get(pod, "spec", "schedulingGates") != nil:
		return errors.New("the pod has scheduling gates")
	}
	return nil
}

// Evict deletes a pod if the status of its PodDisruptionBudget allows that.
func (r *Registry) Evict(w Write) (*Object, error) {
	r.mu.Lock()
	defer r.unlock()
	eviction, err := action[policyv1.Eviction](&w, r.podsIn(w.Namespace))
	if err != nil {
		return nil, err
	}
	var options metav1.DeleteOptions
	if eviction.DeleteOptions != nil {
		options = *eviction.DeleteOptions
	}
	w.DryRun = w.DryRun || len(options.DryRun) > 0
	if w.DryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	pod, err := r.load(w.Target)
	if err != nil {
		return nil, err
	}
	if err := checkPreconditions(w.Target, pod, options.Preconditions); err != nil {
		return nil, err
	}
	if err := r.spendBudget(pod, w.DryRun); err != nil {
		return nil, err
	}
	if !w.DryRun {
		r.amend(w.key(), func(pod *Object) {
			setCondition(pod, map[string]any{
				"type": string(corev1.DisruptionTarget), "reason": "EvictionByEvictionAPI", "message": "Eviction API: evicting",
			})
		})
	}
	if _, err := r.delete(w.Target, options); err != nil {
		return nil, err
	}
	return Success(http.StatusCreated, nil), nil
}

// spendBudget takes one disruption from the budget that covers a pod, if it costs one.
func (r *Registry) spendBudget(pod *Object, dryRun bool) error {
	if phase := get(pod, "status", "phase"); deleting(pod) || phase == "Pending" || phase == "Succeeded" || phase == "Failed" {
		return nil
	}
	budget, err := r.budgetOf(pod)
	if budget == nil {
		return err
	}
	ready := slices.ContainsFunc(items(pod, "status", "conditions"), func(condition map[string]any) bool {
		return condition["type"] == "Ready" && condition["status"] == "True"
	})
	status, policy := budget.Status, budget.Spec.UnhealthyPodEvictionPolicy
	switch {
	case !ready && policy != nil && *policy == policyv1.AlwaysAllow:
	case !ready && status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy:
	case status.ObservedGeneration < budget.Generation:
		return budgetSpent(10, "The disruption budget %s is still being processed by the server.", budget.Name)
	case status.DisruptionsAllowed <= 0:
		return budgetSpent(0, "The disruption budget %s needs %d healthy pods and has %d currently", budget.Name, status.DesiredHealthy, status.CurrentHealthy)
	case !dryRun:
		r.amend(store.Key{Resource: budgets, Namespace: budget.Namespace, Name: budget.Name}, func(obj *Object) {
			set(obj, int64(status.DisruptionsAllowed-1), "status", "disruptionsAllowed")
			set(obj, time.Now().UTC().Format(time.RFC3339), "status", "disruptedPods", pod.GetName())
		})
	}
	return nil
}

// budgetOf returns the budget that covers a pod, or nil.
func (r *Registry) budgetOf(pod *Object) (found *policyv1.PodDisruptionBudget, err error) {
	for _, key := range r.store.Keys(budgets, pod.GetNamespace()) {
		budget, err := As[policyv1.PodDisruptionBudget](r.store.Get(key))
		if err != nil {
			return nil, err
		}
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err != nil || !selector.Matches(labels.Set(pod.GetLabels())) {
			continue
		}
		if found != nil {
			return nil, errors.New("the pod has more than one PodDisruptionBudget, which eviction does not support")
		}
		found = budget
	}
	return found, nil
}

func budgetSpent(retryAfter int, format string, args ...any) error {
	err := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", retryAfter)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: fmt.Sprintf(format, args...)}}
	return err
}
