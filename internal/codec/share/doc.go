// Package share lets read-only objects hold their equal parts in common, and
// counts the memory that a set of such objects takes.
//
// A part is a pointer, slice, map or long string. A [Table] finds a recent part
// by a hash of its content, and a [Builder] makes one object with its help.
// Package pb looks a field's bytes up before it decodes them. Any other object
// is decoded first, and then walked by [Builder.Share].
package share
