package informers

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Status describes an informer at one moment.
type Status struct {
	// Name is that of the Options, or else the resource's.
	Name string
	// Synced is set once the cache has been complete.
	Synced bool
	// Optional repeats the option. Absent is set while such an informer has not
	// synced, or has lost its CRD or its permission.
	Optional, Absent bool
	// Unavailable names the namespaces that a Partial informer cannot serve.
	Unavailable []string
	// Stopped is set once the informer has ended. LastError then says why.
	Stopped bool
	// LastError is why the cache is not following the server, or nil while it is.
	LastError error
	// LastContact is when the server was last heard from, on the watch that has
	// been silent longest. Most watches hear from it about once a minute.
	LastContact time.Time

	// PendingWrites counts the client's writes that the cache has yet to show.
	// OldestWrite names the first, and WriteWait says how long ago that finished.
	PendingWrites int
	OldestWrite   string
	WriteWait     time.Duration
	// Stalled is set while a reader needs those writes, and the informer has lost
	// touch or has not advanced for 5 seconds.
	Stalled bool

	// Fallback is why the last list came in pages rather than streamed, if it did.
	Fallback error
	// Relists counts the full lists after the first.
	Relists int
	// Undecodable names the objects whose latest version does not decode.
	Undecodable []types.NamespacedName
	// Objects counts the cached objects.
	Objects int
	// Bytes estimates the memory of the packed objects, and ViewBytes that of the
	// decoded ones beside them.
	Bytes, ViewBytes int64
	// Backlog counts the changes that the slowest subscriber has yet to take.
	Backlog int
}

// Status describes the informer now.
func (inf *Informer[T]) Status() Status {
	config, s := &inf.cache().Config, inf.cache().Status()
	return Status{
		Name: config.Name, Synced: s.Synced, Optional: config.Optional, Absent: s.Absent, Unavailable: s.Unavailable,
		Stopped: s.Stopped, LastError: s.LastError, LastContact: s.LastContact,
		PendingWrites: s.PendingWrites, OldestWrite: s.OldestWrite, WriteWait: s.WriteWait, Stalled: s.Stalled,
		Fallback: s.Fallback, Relists: s.Relists, Undecodable: s.Faults,
		Objects: s.Objects, Bytes: s.Bytes, ViewBytes: s.ViewBytes, Backlog: s.Backlog,
	}
}
