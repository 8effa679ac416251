// Package misspelt has struct tags as people write them. It lies in testdata, where
// go vet does not look.
package misspelt

// Common has a space in its only tag.
type Common struct {
	SecretName string `json:"secretName, omitempty"`
}

// Sized has such a tag beside a field of any type.
type Sized[T any] struct {
	Size int `json:"size, omitempty"`
	When T   `json:"when"`
}
