// Package prometheus reports Skiff's requests, informers, controllers and leader
// election to Prometheus. It is a module of its own, so that Skiff does not depend
// on the Prometheus client.
//
// Where client-go or controller-runtime has a metric, this one has the same name
// and labels, so dashboards and alerts carry over.
package prometheus
