package builtin

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/api"
	"github.com/kubeskiff/skiff/internal/gen/naming"
	"github.com/kubeskiff/skiff/internal/gen/source"
)

const manualIntro = `# Resources

Every resource in the clientset. A client has the methods of its resource's verbs and no others.
For any other resource, generate a client with [skiffgen](skiffgen.md).

| Verb | Methods |
|---|---|
| create | Create |
| delete | Delete |
| deletecollection | DeleteCollection |
| get | Get |
| list | List, All |
| patch | Patch, Apply |
| update | Update, Modify |
| watch | Watch, WaitFor, WaitGone, and informers |

"All" below means these eight. An accessor that takes ` + "`ns`" + ` is for a namespaced resource.
`

func manualPage(versions []version) []byte {
	var page bytes.Buffer
	fmt.Fprintf(&page, "<!-- %s -->\n\n%s", source.Marker, manualIntro)
	for _, v := range versions {
		fmt.Fprintf(&page, "\n## %s\n\n`cs.%s()`, from package `%s`.\n\n", v.apiVersion(), v.accessor(), v.folder())
		page.WriteString("| Resource | Accessor | Type | Verbs | Subresources |\n|---|---|---|---|---|\n")
		for _, k := range v.kinds {
			verbs, argument := strings.Join(k.Verbs, ", "), ""
			if slices.Equal(k.Verbs, api.AllVerbs()) {
				verbs = "all"
			}
			if k.Namespaced {
				argument = "ns"
			}
			var subs []string
			for _, name := range slices.Sorted(maps.Keys(k.Subresources)) {
				subs = append(subs, fmt.Sprintf("%s (%s)", name, strings.Join(k.Subresources[name], ", ")))
			}
			fmt.Fprintf(&page, "| %s | `%s(%s)` | `%s.%s` | %s | %s |\n", k.Plural, naming.Plural(k.Kind, k.Plural), argument,
				strings.TrimPrefix(k.Type.Path, source.Module+"/"), k.Type.Name, verbs, strings.Join(subs, "; "))
		}
	}
	return page.Bytes()
}
