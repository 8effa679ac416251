// Package archive packs and unpacks the tar streams behind a pod's CopyTo and
// CopyFrom. What comes from a container is untrusted: unpacking never writes
// outside its destination, and leaves no link that points outside it.
package archive
