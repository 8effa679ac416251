package typed

import "github.com/kubeskiff/skiff/rest"

// Client has every verb, for objects of type T. A verb or subresource that the
// resource lacks fails on the server.
type Client[T Object] struct {
	endpoint Endpoint
	Getter[T]
	Lister[T, *List[T]]
	Watcher[T]
	Creator[T]
	Updater[T]
	Patcher[T]
	Deleter
	CollectionDeleter
	Status[T]
	Scaler
}

// For returns a client for a resource in all namespaces. T may be any struct
// with TypeMeta and ObjectMeta, *unstructured.Unstructured, or
// *metav1.PartialObjectMetadata, for which the server sends metadata only.
func For[T Object](client *rest.Client, r Resource) Client[T] {
	return newClient[T](Bind[T](client, r, ""))
}

// Namespace returns the client for one namespace, or for all if it is "".
func (c Client[T]) Namespace(namespace string) Client[T] {
	return newClient[T](Endpoint{c.endpoint.e.In(namespace)})
}

func newClient[T Object](e Endpoint) Client[T] {
	return Client[T]{
		e, Getter[T](e), Lister[T, *List[T]](e), Watcher[T](e), Creator[T](e), Updater[T](e),
		Patcher[T](e), Deleter(e), CollectionDeleter(e), Status[T](e), Scaler(e),
	}
}
