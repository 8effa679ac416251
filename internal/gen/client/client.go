package client

import (
	"github.com/kubeskiff/skiff/internal/gen/api"
	"github.com/kubeskiff/skiff/internal/gen/source"
)

// FileName is the name of a package's generated client.
const FileName = "client_gen.go"

// A Kind is a resource with the Go types of its objects and lists.
type Kind struct {
	api.Resource
	Type, List source.Name
}
