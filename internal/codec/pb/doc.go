// Package pb reads the protobuf form of Kubernetes types from one table, which
// it builds from their struct tags. The same table checks a message without
// building it, and notices fields that the Go type lacks.
//
// This is the only package that uses unsafe. Its invariants:
//
//   - A pointer that comes with a value description points to a live Go value
//     of exactly that type. Offsets and sizes come from package reflect.
//   - Memory comes from new, make or package reflect with its true type, so
//     the collector knows every pointer.
//   - A value is written through a type of identical layout, such as string
//     for a named string type, so write barriers are kept.
//   - Nothing that is decoded points into the input, unless Options.Lasting
//     promises that the input never changes.
//   - A shared part is found by a key that includes its Go type, and nothing
//     writes to it once it is in a table.
package pb
