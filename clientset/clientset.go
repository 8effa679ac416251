package clientset

import (
	"github.com/kubeskiff/skiff/clientset/discovery"
	"github.com/kubeskiff/skiff/clientset/dynamic"
	"github.com/kubeskiff/skiff/rest"
)

// A Clientset has a method for each group and version, such as CoreV1. All its
// clients share one *rest.Client. It is safe for concurrent use.
type Clientset struct {
	rest    *rest.Client
	dynamic *dynamic.Client
}

// NewForConfig returns a clientset with connections of its own. It does not
// contact the server.
func NewForConfig(config *rest.Config) (*Clientset, error) {
	client, err := rest.NewClient(config)
	if err != nil {
		return nil, err
	}
	return New(client), nil
}

// New returns a clientset that sends its requests through client.
func New(client *rest.Client) *Clientset {
	return &Clientset{rest: client, dynamic: dynamic.New(client)}
}

// REST returns the client that all requests go through, for raw requests and
// for clients of custom resources.
func (c *Clientset) REST() *rest.Client { return c.rest }

// Discovery returns the client that tells what the server offers. It shares its
// cache with [Clientset.Dynamic].
func (c *Clientset) Discovery() *discovery.Client { return c.dynamic.Discovery() }

// Dynamic returns the client for resources whose Go types are not at hand.
func (c *Clientset) Dynamic() *dynamic.Client { return c.dynamic }

// Close closes the REST client: open watches and streams end, and later calls fail
// with rest.ErrClosed.
func (c *Clientset) Close() { c.rest.Close() }
