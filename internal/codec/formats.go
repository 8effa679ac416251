package codec

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// storedFormats reads the times and durations that a server accepts and stores
// in a custom object, but that the types of apimachinery refuse.
var storedFormats = json.JoinUnmarshalers(
	json.UnmarshalFunc(func(data []byte, into *metav1.Time) error { return decodeText(data, &into.Time, parseDateTime) }),
	json.UnmarshalFunc(func(data []byte, into *metav1.MicroTime) error { return decodeText(data, &into.Time, parseDateTime) }),
	json.UnmarshalFunc(func(data []byte, into *metav1.Duration) error { return decodeText(data, &into.Duration, parseDuration) }),
)

func decodeText[T any](data []byte, into *T, parse func(string) (T, error)) error {
	var text *string
	err := json.Unmarshal(data, &text)
	if err == nil && text != nil {
		*into, err = parse(*text)
	}
	return err
}

// parseDateTime allows the lower-case t and z of RFC 3339, as package time does not.
func parseDateTime(text string) (time.Time, error) {
	parsed, err := time.Parse(time.RFC3339, strings.ToUpper(text))
	return parsed.Local(), err
}

var durationTerm = regexp.MustCompile(`^\s*(\d+)\s*([a-zµ]+)`)

type durationUnit struct {
	symbols []string
	word    string // or its start
	length  time.Duration
}

var durationUnits = []durationUnit{
	{[]string{"ns"}, "nano", time.Nanosecond},
	{[]string{"us", "µs"}, "micro", time.Microsecond},
	{[]string{"ms"}, "milli", time.Millisecond},
	{[]string{"s"}, "sec", time.Second},
	{[]string{"m"}, "min", time.Minute},
	{[]string{"h", "hr"}, "hour", time.Hour},
	{[]string{"d"}, "day", 24 * time.Hour},
	{[]string{"w", "wk"}, "week", 7 * 24 * time.Hour},
}

// parseDuration also reads what the format "duration" allows, such as "1d" and "2 weeks".
// A server passes over what it does not understand, and so takes "1.5d" for five days.
// That stays an error here.
func parseDuration(text string) (time.Duration, error) {
	sum, err := time.ParseDuration(text)
	if err == nil || text == "" {
		return sum, err
	}
	for rest := strings.ToLower(text); rest != ""; {
		term := durationTerm.FindStringSubmatch(rest)
		if term == nil {
			return 0, err
		}
		count, tooLarge := strconv.ParseInt(term[1], 10, 64)
		i := slices.IndexFunc(durationUnits, func(u durationUnit) bool {
			return slices.Contains(u.symbols, term[2]) || strings.HasPrefix(term[2], u.word)
		})
		if tooLarge != nil || i < 0 || time.Duration(count) > (math.MaxInt64-sum)/durationUnits[i].length {
			return 0, err
		}
		sum, rest = sum+time.Duration(count)*durationUnits[i].length, rest[len(term[0]):]
	}
	return sum, nil
}
