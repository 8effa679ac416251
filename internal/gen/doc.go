// Package gen is the generator behind cmd/skiffgen. A run passes through the
// packages below this one:
//
//	input     finds kinds in documents, a cluster or Go code, as api.Resource and schema.Node
//	earlier   reads the names in the output of the last run
//	upstream  describes the types of k8s.io/api, which a schema may embed
//	model     chooses Go types for them, and names them with package naming
//	gotypes   writes the types, and client the clients, into files of package source
//	builtin   writes Skiff's own clientset, from tables in place of schemas
//	output    puts the files on disk, once all of them are ready
package gen
