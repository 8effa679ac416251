// Package sealed holds the part of a rest.Client that Skiff's other packages
// need and programs do not, so that it stays out of the public API.
package sealed

import (
	"sync/atomic"

	"github.com/kubeskiff/skiff/internal/transport/lane"
	"github.com/kubeskiff/skiff/internal/transport/ledger"
)

// Client is embedded in rest.Client. It has no exported name of its own to promote.
type Client struct{ state State }

func (c *Client) unseal() *State { return &c.state }

// State is what a client shares with the layers above it. The settings are
// those of its Config, with their defaults, and never change.
type State struct {
	ContentType    string
	StreamProtocol string
	MaxObjectBytes int
	Ledger         ledger.Ledger
	Gate           lane.Gate
	// StreamingLists counts those under way. Their objects are in no hurry.
	StreamingLists atomic.Int32
}

// Of returns the state of a *rest.Client.
func Of(client interface{ unseal() *State }) *State { return client.unseal() }
