package discovery

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// UnavailableError names group versions that the server lists but whose
// resources cannot be read, most often because the aggregated server behind
// them is down. They are not absent: do not treat their objects as gone.
type UnavailableError struct {
	// Groups holds the cause for each.
	Groups map[schema.GroupVersion]error
}

func (e *UnavailableError) Error() string {
	var causes []string
	for gv, err := range e.Groups {
		causes = append(causes, fmt.Sprintf("%s is unavailable (%v)", gv, err))
	}
	slices.Sort(causes)
	return strings.Join(causes, "; ") + "; check the APIService and try again"
}

// unavailable returns an [*UnavailableError] for the versions that could have
// answered q, or nil if all of them were read.
func (s survey) unavailable(q query) error {
	causes := map[schema.GroupVersion]error{}
	for v := range s.versions(q) {
		if v.err != nil {
			causes[v.GroupVersion] = v.err
		}
	}
	if len(causes) == 0 {
		return nil
	}
	return &UnavailableError{causes}
}
