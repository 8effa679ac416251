// Package apis holds the inputs of the generated types and clients.
// After changing one, run "go generate ./hack/apis", which needs no server or network.
//
//   - schemas has the fields of the types that k8s.io/api lacks. They become the packages under apis.
//   - served.tsv lists what a current server serves. "go run ./hack/apis/refresh" rewrites it.
//   - retired.tsv lists older versions and groups, and is kept by hand.
package apis

//go:generate go run ../../cmd/skiffgen -no-client -out ../../apis schemas
//go:generate go run ../../cmd/skiffgen -clientset -out ../.. served.tsv retired.tsv
