package builtin

import (
	"fmt"

	"github.com/kubeskiff/skiff/internal/gen/source"
)

// accessorsFile holds the clientset's method for each group and version.
func accessorsFile(versions []version) *source.File {
	f := source.NewFile("clientset")
	for _, v := range versions {
		path := source.Module + "/" + v.folder()
		f.Comment(fmt.Sprintf("%s returns the client for %s.", v.accessor(), v.apiVersion()))
		f.Line("func (c *Clientset) %s() *%s {\nreturn %s(c.rest)\n}\n",
			v.accessor(), source.Name{Path: path, Name: "Client"}, source.Name{Path: path, Name: "New"})
	}
	return f
}
