// Package typed is the client for one resource, with every verb written once.
//
// Each verb lives in a small part, such as [Getter] or [Patcher]. A generated
// client, like those in the folders below this one, embeds the parts for the
// verbs that its resource has. [For] gives all of them for any Go type, with no
// generation.
//
// Clients are small values, safe for concurrent use and cheap to make. Every
// object that they return is the caller's own and has its kind and apiVersion
// set. An object passed to them is never changed.
package typed
