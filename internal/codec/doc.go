// Package codec turns the bytes of API replies into objects and back. Framing
// is kept apart from meaning: readers cut a reply into one Wire per object,
// and a Type decodes, checks or encodes it. A bad object therefore never spoils
// the stream around it.
package codec
