package clientset

import "github.com/kubeskiff/skiff/rest"

// A Clientset has a method for each group and version, such as CoreV1. All its
// clients share one *rest.Client. It is safe for concurrent use.
type Clientset struct {
	rest *rest.Client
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
func New(client *rest.Client) *Clientset { return &Clientset{rest: client} }

// REST returns the client that all requests go through, for raw requests and
// for clients of custom resources.
func (c *Clientset) REST() *rest.Client { return c.rest }

// Close closes that client: open watches and streams end, and later calls fail
// with rest.ErrClosed.
func (c *Clientset) Close() { c.rest.Close() }
