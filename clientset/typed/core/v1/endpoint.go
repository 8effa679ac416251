package v1

import (
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/verbs"
)

// endpointOf returns a collection's endpoint, for the paths and errors of its streams.
func endpointOf[T typed.Object](c typed.Collection[T]) *verbs.Endpoint {
	return verbs.New(c.Client, verbs.Resource(c.Resource), c.Namespace, nil)
}

func (c PodClient) pods() *verbs.Endpoint { return endpointOf(c.Collection()) }
