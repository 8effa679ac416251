// Package repotest tests the repository itself: that the manual's code compiles,
// that its links resolve, and that packages keep to the architecture page.
package repotest
