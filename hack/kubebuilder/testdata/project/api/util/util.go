// Package util has no kinds.
package util
