package naming

import (
	"cmp"
	"go/token"
	"slices"
	"strings"
	"unicode"
)

// initialisms are the words that Go code spells in capitals, sorted.
var initialisms = strings.Fields(`ACL ACME API ARN ASCII AWS CA CIDR CORS CPU CRD CRL CSI CSR CSS DB DNS EOF FQDN FS GCE GCP GID
	GPU GRPC GUID HTML HTTP HTTPS IAM ID IO IP IPC ISCSI JKS JSON JWKS JWT KMS LB LDAP MTLS NFS OCI OCSP OIDC OS OTLP PEM PID PKCS PVC QPS RAM
	RBAC RBD RFC RPC SAN SDK SE SHA SLA SMTP SNI SQL SSH SSL TCP TLS TSDB TTL UDP UI UID URI URL UTF UUID VM VPC WWN XML YAML`)

// Words splits a name at punctuation and at changes of case: "podCIDRs" and
// "pod-CIDRs" both give "pod" and "CIDRs".
func Words(name string) []string {
	var words []string
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		runes, start := []rune(part), 0
		lower := func(i int) bool { return i < len(runes) && unicode.IsLower(runes[i]) }
		for i := 1; i < len(runes); i++ {
			pluralEnding := lower(i+1) && runes[i+1] == 's' && !lower(i+2)
			if unicode.IsUpper(runes[i]) && (!unicode.IsUpper(runes[i-1]) || lower(i+1) && !pluralEnding) {
				words, start = append(words, string(runes[start:i])), i
			}
		}
		words = append(words, string(runes[start:]))
	}
	return words
}

// Camel joins the words of a name in Go's style. Unlike Exported's, its result
// may be empty or start with a digit, so it suits the end of a name.
func Camel(name string) string {
	words := Words(name)
	shouting := len(words) > 1 && name == strings.ToUpper(name)
	for i, word := range words {
		if shouting {
			word = strings.ToLower(word)
		}
		words[i] = spell(word)
	}
	return strings.Join(words, "")
}

func spell(word string) string {
	upper := strings.ToUpper(word)
	if _, ok := slices.BinarySearch(initialisms, strings.TrimRight(upper, "0123456789")); ok {
		return upper
	}
	if _, ok := slices.BinarySearch(initialisms, upper[:len(upper)-1]); ok && strings.HasSuffix(word, "s") {
		return upper[:len(upper)-1] + "s"
	}
	return Capital(word)
}

// Capital returns word with its first letter in upper case.
func Capital(word string) string {
	runes := []rune(word)
	if len(runes) > 0 {
		runes[0] = unicode.ToUpper(runes[0])
	}
	return string(runes)
}

// Exported returns an exported Go identifier for name.
func Exported(name string) string {
	name = Camel(name)
	if !token.IsExported(name) {
		return "X" + name
	}
	return name
}

// Type returns name itself when it is an exported identifier, as a kind nearly
// always is, and otherwise Exported(name).
func Type(name string) string {
	if token.IsIdentifier(name) && token.IsExported(name) {
		return name
	}
	return Exported(name)
}

// Plural returns a resource's plural with the capitals of its kind:
// "networkpolicies" of NetworkPolicy gives "NetworkPolicies".
func Plural(kind, plural string) string {
	kind, n := Type(kind), 0
	for n < len(kind) && n < len(plural) && strings.EqualFold(kind[n:n+1], plural[n:n+1]) {
		n++
	}
	return Type(kind[:n] + plural[n:])
}

// Singular returns a name for one element of a list with the given Go name.
func Singular(name string) string {
	for _, rule := range [][2]string{
		{"ss", "ss"}, {"us", "us"}, {"sis", "sis"}, {"Series", "Series"}, {"Alias", "Alias"}, {"Aliases", "Alias"},
		{"Statuses", "Status"}, {"Cookies", "Cookie"}, {"Caches", "Cache"}, {"ies", "y"},
		{"sses", "ss"}, {"ches", "ch"}, {"shes", "sh"}, {"xes", "x"}, {"s", ""},
	} {
		if stem, ok := strings.CutSuffix(name, rule[0]); ok {
			return cmp.Or(stem+rule[1], name)
		}
	}
	return name
}
